// Package layout draws a directed graph in layers, from the top down: it breaks
// cycles, assigns layers, orders each layer to avoid crossings, and straightens the links.
package layout

import (
	"cmp"
	"slices"
)

// Distances in pixels.
const (
	margin   = 16
	layerGap = 44
	boxGap   = 14
)

// A Point is a position, with Y growing downwards.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// A Box is a rectangle. X and Y are its top left corner.
type Box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// A Link joins two different boxes. Heavier links, up to a Weight of 1, are
// drawn straighter, and are the last to be turned upwards to break a cycle.
type Link struct {
	From, To int
	Weight   float64
}

// A Drawing is the place of every box and link, in the order given.
type Drawing struct {
	Width, Height float64
	Boxes         []Box
	Routes        [][]Point // from a link's From to its To
}

// A vertex is a box, or the place where a link passes through a layer.
type vertex struct {
	width, x     float64 // x is the centre
	layer        int
	above, below []tie
}

type tie struct {
	to     *vertex
	weight float64
}

// Arrange places boxes, of which only the sizes are read.
func Arrange(boxes []Box, links []Link) Drawing {
	downward := orient(len(boxes), links)
	vertices := make([]*vertex, len(boxes))
	var layers [][]*vertex
	add := func(layer int, width float64) *vertex {
		for len(layers) <= layer {
			layers = append(layers, nil)
		}
		v := &vertex{layer: layer, width: width}
		layers[layer] = append(layers[layer], v)
		return v
	}
	rowHeight := 0.0
	for i, layer := range assignLayers(len(boxes), downward) {
		vertices[i] = add(layer, boxes[i].Width)
		rowHeight = max(rowHeight, boxes[i].Height)
	}
	chains := make([][]*vertex, len(links))
	for i, link := range downward {
		chain := []*vertex{vertices[link.From]}
		for layer := vertices[link.From].layer + 1; layer < vertices[link.To].layer; layer++ {
			chain = append(chain, add(layer, 0))
		}
		chains[i] = append(chain, vertices[link.To])
		for j, lower := range chains[i][1:] {
			upper, weight := chains[i][j], 0.1+link.Weight
			upper.below, lower.above = append(upper.below, tie{lower, weight}), append(lower.above, tie{upper, weight})
		}
	}
	order(layers)
	width := straighten(layers)

	top := func(v *vertex) float64 { return margin + float64(v.layer)*(rowHeight+layerGap) }
	d := Drawing{Width: width, Height: 2*margin + max(float64(len(layers))*(rowHeight+layerGap)-layerGap, 0)}
	for i, v := range vertices {
		d.Boxes = append(d.Boxes, Box{v.x - v.width/2, top(v), v.width, boxes[i].Height})
	}
	for i, chain := range chains {
		first, last := chain[0], chain[len(chain)-1]
		route := []Point{{port(first, chain[1]), top(first) + boxes[downward[i].From].Height}}
		for _, v := range chain[1 : len(chain)-1] {
			route = append(route, Point{v.x, top(v)}, Point{v.x, top(v) + rowHeight})
		}
		route = append(route, Point{port(last, chain[len(chain)-2]), top(last)})
		if downward[i].From != links[i].From {
			slices.Reverse(route)
		}
		d.Routes = append(d.Routes, route)
	}
	return d
}

// port returns where on v's border a link towards other starts, so that links fan out.
func port(v, other *vertex) float64 {
	reach := 0.4 * v.width
	return v.x + min(max((other.x-v.x)/4, -reach), reach)
}

// orient returns the links with those reversed that would close a cycle.
func orient(n int, links []Link) []Link {
	downward := slices.Clone(links)
	byWeight := make([]int, len(links))
	for i := range byWeight {
		byWeight[i] = i
	}
	slices.SortStableFunc(byWeight, func(a, b int) int { return cmp.Compare(links[b].Weight, links[a].Weight) })
	next := make([][]int, n)
	var reaches func(from, to int, seen []bool) bool
	reaches = func(from, to int, seen []bool) bool {
		if seen[from] {
			return false
		}
		seen[from] = true
		return from == to || slices.ContainsFunc(next[from], func(v int) bool { return reaches(v, to, seen) })
	}
	for _, i := range byWeight {
		link := &downward[i]
		if reaches(link.To, link.From, make([]bool, n)) {
			link.From, link.To = link.To, link.From
		}
		next[link.From] = append(next[link.From], link.To)
	}
	return downward
}

// assignLayers puts each box below all that link to it, and then lowers those with more links below than above.
func assignLayers(n int, links []Link) []int {
	layers, pull := make([]int, n), make([]int, n)
	for moved := true; moved; {
		moved = false
		for _, link := range links {
			if layers[link.To] <= layers[link.From] {
				layers[link.To], moved = layers[link.From]+1, true
			}
		}
	}
	for _, link := range links {
		pull[link.From]++
		pull[link.To]--
	}
	for moved := true; moved; {
		moved = false
		lowest := slices.Repeat([]int{n}, n)
		for _, link := range links {
			lowest[link.From] = min(lowest[link.From], layers[link.To]-1)
		}
		for i := range layers {
			if pull[i] > 0 && lowest[i] > layers[i] {
				layers[i], moved = lowest[i], true
			}
		}
	}
	return layers
}
