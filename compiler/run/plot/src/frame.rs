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
        let area = &canvas.area;
        let zoom = canvas.zoom as i32;
        let pen = INK.stroke_width(canvas.zoom);
        let text = |size, horizontal, vertical| canvas.font(size).pos(Pos::new(horizontal, vertical));
        let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)].map(|(x, y)| self.pixel(x, y));
        area.draw(&PathElement::new(corners, pen))?;
        for Tick { place, label } in across.scale.ticks() {
            let (x, y) = self.pixel(place, 0.0);
            area.draw(&PathElement::new([(x, y), (x, y + 5 * zoom)], pen))?;
            area.draw_text(&label, &text(15, HPos::Center, VPos::Top), (x, y + 9 * zoom))?;
        }
        for Tick { place, label } in up.scale.ticks() {
            let (x, y) = self.pixel(0.0, place);
            area.draw(&PathElement::new([(x, y), (x - 5 * zoom, y)], pen))?;
            area.draw_text(&label, &text(15, HPos::Right, VPos::Center), (x - 8 * zoom, y))?;
        }
        let (middle_x, middle_y) = self.pixel(0.5, 0.5);
        let name = text(17, HPos::Center, VPos::Center);
        area.draw_text(across.name, &name, (middle_x, self.bottom + 36 * zoom))?;
        Ok(area.draw_text(up.name, &name.transform(FontTransform::Rotate270), (20 * zoom, middle_y))?)
    }
}
