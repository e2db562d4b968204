//! The rectangle in which a panel's data are drawn, with its two axes.

use crate::canvas::{Canvas, Drawn, INK};
use crate::scale::{Scale, Tick};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// One of a frame's axes.
pub struct Ruler<'a> {
    pub scale: &'a Scale,
    pub name: &'a str,
}

/// A rectangle of pixels in which data are drawn.
#[derive(Clone, Copy)]
pub struct Frame {
    pub left: i32,
    pub right: i32,
    pub top: i32,
    pub bottom: i32,
}

impl Frame {
    /// The part of a panel that leaves room for the labels, and `beside` more pixels on the right.
    pub fn within<B: DrawingBackend>(canvas: &Canvas<B>, y: &Scale, beside: i32) -> Self {
        let (width, height) = canvas.area.dim_in_pixel();
        let zoom = canvas.zoom as i32;
        let longest = y.longest_label();
        let right = width as i32 - (20 + beside) * zoom;
        let bottom = height as i32 - 52 * zoom;
        Frame { left: (46 + 8 * longest) * zoom, right, top: 28 * zoom, bottom }
    }

    /// The pixel at two places, each from 0 to 1.
    pub fn pixel(&self, x: f64, y: f64) -> (i32, i32) {
        let between = |from: i32, to: i32, place: f64| from + (f64::from(to - from) * place).round() as i32;
        (between(self.left, self.right, x), between(self.bottom, self.top, y))
    }

    /// Draws the border, the ticks and the names of both axes.
    pub fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>, across: Ruler, up: Ruler) -> Drawn {
        self.draw_across(canvas, across)?;
        self.draw_up(canvas, up)
    }

    /// Draws the border and the axis below it.
    pub fn draw_across<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>, across: Ruler) -> Drawn {
        let zoom = canvas.zoom as i32;
        let pen = INK.stroke_width(canvas.zoom);
        let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)].map(|(x, y)| self.pixel(x, y));
        canvas.area.draw(&PathElement::new(corners, pen))?;
        let font = canvas.font(15).pos(Pos::new(HPos::Center, VPos::Top));
        for Tick { place, label } in across.scale.ticks() {
            let (x, y) = self.pixel(place, 0.0);
            canvas.area.draw(&PathElement::new([(x, y), (x, y + 5 * zoom)], pen))?;
            canvas.area.draw_text(&label, &font, (x, y + 9 * zoom))?;
        }
        let below = (self.pixel(0.5, 0.0).0, self.bottom + 36 * zoom);
        Ok(canvas.area.draw_text(across.name, &canvas.font(17).pos(centred()), below)?)
    }

    /// Draws the axis on the left, with its name at the edge of the panel.
    pub fn draw_up<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>, up: Ruler) -> Drawn {
        let zoom = canvas.zoom as i32;
        let font = canvas.font(15).pos(Pos::new(HPos::Right, VPos::Center));
        for Tick { place, label } in up.scale.ticks() {
            let (x, y) = self.pixel(0.0, place);
            canvas.area.draw(&PathElement::new([(x, y), (x - 5 * zoom, y)], INK.stroke_width(canvas.zoom)))?;
            canvas.area.draw_text(&label, &font, (x - 8 * zoom, y))?;
        }
        let upright = canvas.font(17).pos(centred()).transform(FontTransform::Rotate270);
        Ok(canvas.area.draw_text(up.name, &upright, (20 * zoom, self.pixel(0.0, 0.5).1))?)
    }

    /// Writes a title of this size above it.
    pub fn entitle<B: DrawingBackend<ErrorType: 'static>>(&self, canvas: &Canvas<B>, title: &str, size: u32) -> Drawn {
        let above = (self.pixel(0.5, 1.0).0, self.top - 12 * canvas.zoom as i32);
        Ok(canvas.area.draw_text(title, &canvas.font(size).pos(centred()), above)?)
    }
}

fn centred() -> Pos {
    Pos::new(HPos::Center, VPos::Center)
}
