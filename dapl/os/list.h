/* SPDX-License-Identifier: BSD-2-Clause */
/* Intrusive circular lists. */
#ifndef DAPL_OS_LIST_H
#define DAPL_OS_LIST_H

#include "dat/common/util.h"

struct list {
	struct list *next, *prev;
};

static inline void list_init(struct list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

/* A zeroed or removed link is on no list. */
static inline bool list_linked(const struct list *link)
{
	return link->next != NULL;
}

static inline void list_append(struct list *list, struct list *link)
{
	link->prev = list->prev;
	link->next = list;
	list->prev->next = link;
	list->prev = link;
}

/* Does nothing to a link that is on no list. */
static inline void list_remove(struct list *link)
{
	if (!list_linked(link))
		return;
	link->prev->next = link->next;
	link->next->prev = link->prev;
	link->next = NULL;
}

/* The list must not be empty. */
static inline struct list *list_pop(struct list *list)
{
	struct list *first = list->next;

	list->next = first->next;
	first->next->prev = list;
	first->next = NULL;
	return first;
}

#define list_first(list, type, member) container_of((list)->next, type, member)

/* The body may remove the current item, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none. */
#define list_for_each(type, item, list, member)                                     \
	for (type *item = list_first(list, type, member), *item##_next;             \
	     &(item)->member != (list) &&                                           \
	     (item##_next = container_of((item)->member.next, type, member), true); \
	     (item) = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
