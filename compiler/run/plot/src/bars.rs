//! Bar charts: a panel for each budget with its greatest terms, or one for a ranking.

use crate::canvas::{Canvas, Drawn, INK};
use crate::frame::{Frame, Ruler};
use crate::image::{Image, Picture, render};
use crate::labels::{LONGEST_LABEL, labelled, legible};
use crate::page::Size;
use crate::scale::Scale;
use esmc_data::Budget;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::io::{self, Write};

/// The most terms of a panel that have a bar of their own.
const MOST_BARS: usize = 14;
/// The most budgets in one image.
const MOST_PANELS: usize = 12;
const LONGEST_NAME: usize = 46;

// In pixels.
const WIDTH: u32 = 960;
const NAMES: i32 = 380;
const AMOUNTS: i32 = 100;
const ROW: i32 = 24;
const ABOVE: i32 = 46;
const BELOW: i32 = 62;

const GAIN: RGBColor = RGBColor(0, 114, 178);
const LOSS: RGBColor = RGBColor(213, 94, 0);
const NET: RGBColor = RGBColor(90, 90, 90);

/// Draws budgets, one below another.
pub fn draw_budgets(budgets: &[Budget], image: Image, to: impl Write) -> io::Result<()> {
    if budgets.len() > MOST_PANELS {
        return Err(io::Error::other(format!("a plot has room for {MOST_PANELS} budgets")));
    }
    render(&Panels(budgets.iter().map(Panel::new).collect()), image, to)
}

/// Draws the first of some named amounts.
pub fn draw_ranking(title: &str, axis: &str, ranked: &[(&str, f64)], image: Image, to: impl Write) -> io::Result<()> {
    let bars = ranked.iter().take(2 * MOST_BARS).map(|&(name, amount)| bar(name, amount)).collect();
    render(&Panels(vec![Panel { title: title.to_owned(), axis: axis.to_owned(), bars }]), image, to)
}

fn bar(name: &str, amount: f64) -> Bar {
    Bar { name: legible(name.trim_end(), LONGEST_NAME), amount, colour: if amount < 0.0 { LOSS } else { GAIN } }
}

struct Panels(Vec<Panel>);

struct Panel {
    title: String,
    axis: String,
    bars: Vec<Bar>,
}

struct Bar {
    name: String,
    amount: f64,
    colour: RGBColor,
}

impl Picture for Panels {
    fn size(&self) -> Size {
        Size { width: WIDTH, height: self.0.iter().map(Panel::height).sum::<i32>().max(1) as u32 }
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>) -> Drawn {
        let mut top = 0;
        for panel in &self.0 {
            panel.draw(canvas, top)?;
            top += panel.height();
        }
        Ok(())
    }
}

impl Panel {
    fn new(budget: &Budget) -> Panel {
        let (listed, rest) = budget.terms.split_at(budget.terms.len().min(MOST_BARS));
        let mut bars: Vec<Bar> = listed
            .iter()
            .map(|term| bar(&format!("{} {}", budget.label(term), term.description), term.amount()))
            .collect();
        bars.sort_by(|a, b| b.amount.total_cmp(&a.amount));
        if !rest.is_empty() {
            bars.push(bar(&format!("{} more", rest.len()), rest.iter().map(|term| term.amount()).sum()));
        }
        // Rounding would not show, but what events have set does.
        if budget.remainder().abs() > 1e-4 * (budget.gains() - budget.losses()) {
            bars.push(bar("remainder", budget.remainder()));
        }
        bars.push(Bar { colour: NET, ..bar("change", budget.change()) });

        let [start, end] = budget.span;
        let title = format!("Budget of {}, t = {start} to {end}", legible(&budget.variable.name, LONGEST_LABEL));
        let what = if budget.start.len() == 1 { "amount" } else { "mean amount of the cells" };
        Panel { title, axis: labelled(what, &budget.variable.units), bars }
    }

    fn height(&self) -> i32 {
        ABOVE + ROW * self.bars.len() as i32 + BELOW
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>, top: i32) -> Drawn {
        let area = &canvas.area;
        let zoom = canvas.zoom as i32;
        let pen = INK.stroke_width(canvas.zoom);
        let text = |size, horizontal| canvas.font(size).pos(Pos::new(horizontal, VPos::Center));
        let bottom = (top + self.height() - BELOW) * zoom;
        let frame =
            Frame { left: NAMES * zoom, right: (WIDTH as i32 - AMOUNTS) * zoom, top: (top + ABOVE) * zoom, bottom };
        let scale = Scale::linear(self.bars.iter().map(|bar| bar.amount).chain([0.0])).padded();
        let x_of = |amount: f64| frame.pixel(scale.place(amount), 0.0).0;

        area.draw_text(&self.title, &text(20, HPos::Center), (WIDTH as i32 / 2 * zoom, (top + ABOVE / 2) * zoom))?;
        for (bar, row) in self.bars.iter().zip(0..) {
            let middle = frame.top + (ROW * row + ROW / 2) * zoom;
            let [left, right] = [bar.amount.min(0.0), bar.amount.max(0.0)].map(x_of);
            area.draw(&Rectangle::new([(left, middle - 8 * zoom), (right, middle + 8 * zoom)], bar.colour.filled()))?;
            area.draw_text(&bar.name, &text(15, HPos::Right), (frame.left - 8 * zoom, middle))?;
            // A fast cycle often dwarfs the terms that decide the change.
            let amount = format!("{:+.2e}", bar.amount);
            area.draw_text(&amount, &text(15, HPos::Left), (frame.right + 8 * zoom, middle))?;
        }
        area.draw(&PathElement::new([(x_of(0.0), frame.top), (x_of(0.0), bottom)], pen))?;
        frame.draw_across(canvas, Ruler { scale: &scale, name: &self.axis })
    }
}
