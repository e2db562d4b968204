//! Where each panel lies in the image.

use crate::data::{Data, Panel};
use crate::maps;

/// The height of the title above the panels.
const HEADING: u32 = 40;
const LONE_PANEL: Size = Size { width: 880, height: 440 };
/// Two lie side by side.
const SHARED_PANEL: Size = Size { width: 640, height: 380 };

/// In pixels.
#[derive(Clone, Copy)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

/// The part of the image that one panel has.
#[derive(Clone, Copy)]
pub struct Place {
    pub left: u32,
    pub top: u32,
    pub size: Size,
}

pub struct Page {
    pub size: Size,
    /// One for each panel.
    pub places: Vec<Place>,
}

impl Page {
    /// Maps of several times have the whole width. Any other panel takes the first place that is free.
    pub fn of(data: &Data) -> Page {
        let times = data.moments.chosen().len();
        let is_wide = |panel: &Panel| matches!(panel, Panel::Maps(_)) && times > 1;
        if data.panels.len() <= 1 && !data.panels.iter().any(is_wide) {
            let size = Size { height: HEADING + LONE_PANEL.height, ..LONE_PANEL };
            return Page { size, places: vec![Place { left: 0, top: HEADING, size: LONE_PANEL }] };
        }
        let mut page = Page { size: Size { width: 2 * SHARED_PANEL.width, height: HEADING }, places: Vec::new() };
        let mut vacant = None;
        for panel in &data.panels {
            let place = if is_wide(panel) {
                page.new_row(Size { height: maps::height(times), ..page.size })
            } else if let Some(place) = vacant.take() {
                place
            } else {
                let place = page.new_row(SHARED_PANEL);
                vacant = Some(Place { left: SHARED_PANEL.width, ..place });
                place
            };
            page.places.push(place);
        }
        page
    }

    fn new_row(&mut self, size: Size) -> Place {
        let top = self.size.height;
        self.size.height += size.height;
        Place { left: 0, top, size }
    }
}
