# shellcheck shell=bash
# Usage: chart.sh FILE. Draws our time over UCX's for sends, by message size.
# shellcheck source=test/bench/contenders.sh
. test/bench/contenders.sh

own_network "$@"
for size in 8 64 512 4K 32K 256K 1M 4M; do
	row=$(numfmt --from=iec $size)
	for link in 'local sm' 'tcp tcp'; do
		for work in 'latency tag_lat' 'stream tag_bw'; do
			figures=$(compare "ours ${link% *} ${work% *} send $size" "ucx ${link#* } ${work#* } $size") || exit
			row+=" ${figures##* }"
		done
	done
	echo "$row" | tee -a "$tmp/ratios"
done
gnuplot >"$1" <<END
set terminal svg size 720,400 background "white" font "sans,13"
set logscale x 2
set format x "%.0b %BB"
set xtics 8,8
set yrange [0:*]
set ylabel "Dapple's time over UCX's (lower is better)"
set key below
set grid
set style data linespoints
plot "$tmp/ratios" using 1:2 title "shared memory, one way", "" using 1:3 title "shared memory, streamed", \\
	"" using 1:4 title "TCP, one way", "" using 1:5 title "TCP, streamed", 1 notitle linecolor "black"
END
