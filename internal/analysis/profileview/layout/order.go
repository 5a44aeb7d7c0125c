package layout

import (
	"cmp"
	"math"
	"slices"
)

const (
	orderSweeps      = 12
	straightenSweeps = 40
)

// centre returns the weighted mean position of what v is tied to, and the ties' weight.
func centre(v *vertex, ties ...[]tie) (x, weight float64) {
	for _, side := range ties {
		for _, t := range side {
			x, weight = x+t.to.x*t.weight, weight+t.weight
		}
	}
	if weight == 0 {
		return v.x, 0.01
	}
	return x / weight, weight
}

// order sorts each layer by where its vertices' neighbours are, sweeping down
// and up, and keeps the order with the fewest crossings.
func order(layers [][]*vertex) {
	number := func(layer []*vertex) {
		for i, v := range layer {
			v.x = (float64(i) + 0.5) / float64(len(layer))
		}
	}
	for _, layer := range layers {
		number(layer)
	}
	best, fewest := make([][]*vertex, len(layers)), math.Inf(1)
	for sweep := range orderSweeps {
		for step := range layers {
			layer, down := layers[step], sweep%2 == 0
			if !down {
				layer = layers[len(layers)-1-step]
			}
			for _, v := range layer {
				if down {
					v.x, _ = centre(v, v.above)
				} else {
					v.x, _ = centre(v, v.below)
				}
			}
			slices.SortStableFunc(layer, func(a, b *vertex) int { return cmp.Compare(a.x, b.x) })
			number(layer)
		}
		if n := crossings(layers); n < fewest {
			fewest = n
			for i, layer := range layers {
				best[i] = slices.Clone(layer)
			}
		}
	}
	copy(layers, best)
}

// crossings weighs the pairs of links that cross.
func crossings(layers [][]*vertex) (weight float64) {
	for _, layer := range layers {
		var left []tie
		for _, v := range layer {
			for _, t := range v.below {
				for _, earlier := range left {
					if earlier.to.x > t.to.x {
						weight += earlier.weight * t.weight
					}
				}
			}
			left = append(left, v.below...)
		}
	}
	return weight
}

// straighten moves vertices towards their neighbours without changing their order, and returns the drawing's width.
func straighten(layers [][]*vertex) (width float64) {
	for range straightenSweeps {
		for _, layer := range layers {
			settle(layer)
		}
		for _, layer := range slices.Backward(layers) {
			settle(layer)
		}
	}
	all, left := slices.Concat(layers...), math.Inf(1)
	for _, v := range all {
		left = min(left, v.x-v.width/2)
	}
	for _, v := range all {
		v.x = math.Round(v.x - left + margin)
		width = max(width, v.x+v.width/2)
	}
	return width + margin
}

// settle puts a layer's vertices as near as can be to where their ties pull
// them. Neighbours that would overlap move as one block, at the mean of their wishes.
func settle(layer []*vertex) {
	type block struct {
		first         int
		shift, weight float64 // shift is from where the vertices lie when packed tight
	}
	var blocks []block
	packed := make([]float64, len(layer))
	for i, v := range layer {
		if i > 0 {
			packed[i] = packed[i-1] + layer[i-1].width/2 + boxGap + v.width/2
		}
		wish, weight := centre(v, v.above, v.below)
		b := block{i, wish - packed[i], weight}
		for len(blocks) > 0 && blocks[len(blocks)-1].shift > b.shift {
			before := blocks[len(blocks)-1]
			blocks = blocks[:len(blocks)-1]
			b = block{before.first, (before.shift*before.weight + b.shift*b.weight) / (before.weight + b.weight), before.weight + b.weight}
		}
		blocks = append(blocks, b)
	}
	end := len(layer)
	for _, b := range slices.Backward(blocks) {
		for i := b.first; i < end; i++ {
			layer[i].x = packed[i] + b.shift
		}
		end = b.first
	}
}
