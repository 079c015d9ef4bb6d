package render

import (
	"fmt"
	"html"
	"image/color"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Plot is a chart. Series differ in symbol and dash as well as in colour.
type Plot struct {
	Name, Title string // Name is the file's
	X, Y        string
	// Rows makes the y axis a list, from the top; a point's y is then an index.
	Rows   []string
	XTicks []float64 // if not set, round numbers
	// LogX and LogY give each factor of ten the same room, from 0.1 to 100, and still have a 0.
	LogX, LogY bool
	Series     []Series
	// Styles gives each series the look of another place in the order, to match other plots.
	Styles []int
}

// Series is a set of points that share a style and an entry in the key.
type Series struct {
	Name   string
	Shape  Shape
	Points []Point
}

// Shape is how a series is drawn.
type Shape int

// The shapes.
const (
	Dots Shape = iota
	DotsAndLine
	Line
	Bars // along x, in rows
	Rule // upright, at the x of the only point
)

// Point is a value with an optional interval from Low to High. The interval lies
// along x in a plot with rows, and along y otherwise.
type Point struct{ X, Y, Low, High float64 }

// MaxSeries is the number of series that a plot can tell apart. Beyond it the styles repeat.
const MaxSeries = 6

// The plot is as wide as a phone, so that its text is legible on one.
const (
	plotWidth vg.Length = 360
	fontSize  vg.Length = 12
	lineStep  vg.Length = 17
)

// The page replaces each of these by the CSS variable of its name.
var (
	ink, faint = color.RGBA{0x1b, 0x1b, 0x1b, 0xff}, color.RGBA{0xd0, 0xd4, 0xd9, 0xff}
	palette    = [MaxSeries]color.RGBA{
		{0xc2, 0x4a, 0x00, 0xff}, {0x00, 0x67, 0xa5, 0xff}, {0x00, 0x78, 0x5a, 0xff},
		{0xa0, 0x45, 0x7f, 0xff}, {0x6b, 0x6b, 0x6b, 0xff}, {0x8a, 0x6d, 0x00, 0xff},
	}
	symbols = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.PyramidGlyph{}, draw.BoxGlyph{}, diamondGlyph{}, draw.RingGlyph{}, draw.PlusGlyph{}}
	dashes  = [][]vg.Length{nil, {6, 3}, {1.5, 2.5}, {8, 2, 2, 2}, {3, 3}, {12, 3}}
)

// Row returns the index of a row, which it adds if need be.
func (p *Plot) Row(name string) float64 {
	if !slices.Contains(p.Rows, name) {
		p.Rows = append(p.Rows, name)
	}
	return float64(slices.Index(p.Rows, name))
}

// File is the slash-separated path at which Markdown expects the plot's SVG.
func (p Plot) File() string { return "plots/" + p.Name + ".svg" }

// diamondGlyph is a fourth filled symbol. The library's others are too thin to project.
type diamondGlyph struct{}

// DrawGlyph makes diamondGlyph a draw.GlyphDrawer.
func (diamondGlyph) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	r := style.Radius * 1.2
	c.FillPolygon(style.Color, []vg.Point{{X: at.X - r, Y: at.Y}, {X: at.X, Y: at.Y + r}, {X: at.X + r, Y: at.Y}, {X: at.X, Y: at.Y - r}})
}

func (p Plot) styleOf(i int) (draw.GlyphStyle, draw.LineStyle) {
	if p.Styles != nil {
		i = p.Styles[i]
	}
	i %= len(palette)
	return draw.GlyphStyle{Color: palette[i], Radius: 3.5, Shape: symbols[i]},
		draw.LineStyle{Color: palette[i], Width: 1.5, Dashes: dashes[i]}
}

// Plot draws the series. With DataRange it makes a Plot a plot.Plotter.
func (p Plot) Plot(c draw.Canvas, chart *plot.Plot) {
	scaleX, scaleY := chart.Transforms(&c)
	for row := 1; row < len(p.Rows) && p.lanes() > 1; row++ {
		between := scaleY(0.5 - float64(row))
		c.StrokeLine2(draw.LineStyle{Color: faint, Width: 0.5}, c.Min.X, between, c.Max.X, between)
	}
	for i, s := range p.Series {
		glyph, stroke := p.styleOf(i)
		solid := draw.LineStyle{Color: stroke.Color, Width: stroke.Width}
		var path []vg.Point
		for _, pt := range s.Points {
			at := vg.Point{X: scaleX(pt.X), Y: scaleY(pt.Y)}
			if p.Rows != nil {
				at.Y = scaleY(-pt.Y) + p.offset(i)
			}
			path = append(path, at)
			switch {
			case s.Shape == Rule:
				c.StrokeLine2(stroke, at.X, c.Min.Y, at.X, c.Max.Y)
			case s.Shape == Bars:
				c.StrokeLine2(draw.LineStyle{Color: stroke.Color, Width: 8}, scaleX(0), at.Y, at.X, at.Y)
			case pt.High > pt.Low && p.Rows != nil:
				c.StrokeLine2(solid, scaleX(pt.Low), at.Y, scaleX(pt.High), at.Y)
			case pt.High > pt.Low:
				c.StrokeLine2(solid, at.X, scaleY(pt.Low), at.X, scaleY(pt.High))
			}
			if s.Shape == Dots || s.Shape == DotsAndLine {
				c.DrawGlyphNoClip(glyph, at)
			}
		}
		if s.Shape == Line || s.Shape == DotsAndLine {
			c.StrokeLines(stroke, path)
		}
	}
}

// lanes is the number of series that share each row.
func (p Plot) lanes() (n int) {
	for _, s := range p.Series {
		if s.Shape != Rule {
			n++
		}
	}
	return n
}

// laneStep is the distance between two lanes. Many lanes share a row more tightly.
func (p Plot) laneStep() vg.Length { return min(9, 24/vg.Length(p.lanes())) }

func (p Plot) offset(lane int) vg.Length {
	return (vg.Length(p.lanes()-1)/2 - vg.Length(lane)) * p.laneStep()
}

func (p Plot) draw() string {
	chart := plot.New()
	chart.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&chart.X, &chart.Y} {
		for _, style := range []*draw.TextStyle{&axis.Label.TextStyle, &axis.Tick.Label} {
			style.Font, style.Color = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}, ink
		}
		axis.Color, axis.Tick.Color, axis.Label.Padding, axis.Padding = ink, ink, 6, 8
	}
	chart.X.Label.Text, chart.Y.Label.Text = p.X, p.Y
	chart.X.Tick.Marker, chart.Y.Tick.Marker = ticks(p.XTicks), ticks(nil)
	if p.LogX {
		chart.X.Scale = nearlyLog{}
		chart.X.Tick.Marker = ticks(p.logXTicks())
	}
	if p.LogY {
		chart.Y.Scale, chart.Y.Tick.Marker = nearlyLog{}, ticks(logTicks)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	height := vg.Length(210)
	if p.Rows != nil {
		var rows plot.ConstantTicks
		for i, name := range p.Rows {
			rows = append(rows, plot.Tick{Value: -float64(i), Label: name})
		}
		chart.Y.Tick.Marker, grid.Horizontal.Color = rows, nil
		height = 56 + vg.Length(len(p.Rows))*max(p.laneStep()*vg.Length(p.lanes())+10, 22)
	}
	chart.Add(grid, p)

	places, keyHeight := p.layOutKey(chart.X.Tick.Label)
	canvas := vgsvg.New(plotWidth, height+keyHeight)
	c := draw.New(canvas)
	chart.Draw(draw.Crop(c, 4, -8, 4, -keyHeight))
	p.drawKey(c, places, chart.X.Tick.Label)
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg)
	return svg.String()
}

// The key stands above the chart, since the library's would cover the data.
func (p Plot) layOutKey(style draw.TextStyle) (places []vg.Point, height vg.Length) {
	at := vg.Point{X: 6, Y: 10}
	for _, s := range p.Series {
		width := 40 + style.Width(s.Name)
		if at.X > 6 && at.X+width > plotWidth {
			at = vg.Point{X: 6, Y: at.Y + lineStep}
		}
		places = append(places, at)
		at.X += width
	}
	return places, at.Y + lineStep
}

func (p Plot) drawKey(c draw.Canvas, places []vg.Point, style draw.TextStyle) {
	style.XAlign, style.YAlign = draw.XLeft, draw.YCenter
	for i, s := range p.Series {
		glyph, stroke := p.styleOf(i)
		x, y := places[i].X, c.Max.Y-places[i].Y
		if s.Shape == Bars {
			stroke = draw.LineStyle{Color: stroke.Color, Width: 8}
		}
		if s.Shape != Dots {
			c.StrokeLine2(stroke, x, y, x+22, y)
		}
		if s.Shape == Dots || s.Shape == DotsAndLine {
			c.DrawGlyph(glyph, vg.Point{X: x + 11, Y: y})
		}
		c.FillText(style, vg.Point{X: x + 26, Y: y}, s.Name)
	}
}

var (
	svgPrelude = regexp.MustCompile(`(?s)^.*?(viewBox="[^"]*").*?>`)
	svgFont    = regexp.MustCompile(`\s*style="font-family:[^"]*"`)
)

// svgElement moves the font, which the library repeats on every label, to the root.
func (p Plot) svgElement(attributes, background string) string {
	drawn := p.draw()
	prelude := svgPrelude.FindStringSubmatch(drawn)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" %s %s role="img" font-family="Liberation Sans,Arial,Helvetica,sans-serif" font-size="%v"><title>%s</title>%s%s`,
		prelude[1], attributes, fontSize, html.EscapeString(p.Title), background, svgFont.ReplaceAllString(drawn[len(prelude[0]):], ""))
}

// SVG renders the plot as a file. It has its own white ground, to be legible on
// any page that embeds it.
func (p Plot) SVG() []byte {
	return []byte(Marker + "\n" + p.svgElement(`width="540" fill="`+hex(ink)+`"`, `<rect width="100%" height="100%" fill="#fff"/>`))
}

// inlineSVG follows the page's colours.
func (p Plot) inlineSVG() string {
	variables := []string{":" + hex(ink), ":var(--ink)", ":" + hex(faint), ":var(--faint)"}
	for i, c := range palette {
		variables = append(variables, ":"+hex(c), fmt.Sprintf(":var(--s%d)", i))
	}
	return strings.NewReplacer(variables...).Replace(p.svgElement(`fill="currentColor"`, ""))
}

func hex(c color.RGBA) string { return fmt.Sprintf("#%02X%02X%02X", c.R, c.G, c.B) }
