//! Chooses what each panel shows, and keeps the records that it needs.

use crate::band::Band;
use crate::labels::labelled;
use crate::moments::Moments;
use crate::options::PlotOptions;
use crate::scale::{Scale, rounded, short};
use crate::view::{self, View};
use esmc_data::{Dates, Layout};

/// The most panels in a plot.
const PANELS: usize = 6;
/// The most series in a panel.
pub const SERIES: usize = 10;

pub struct Data {
    /// Each variable has only the axes that are drawn.
    pub layout: Layout,
    pub panels: Vec<Panel>,
    pub times: Vec<f64>,
    /// For each variable, its records one after another; for one of two axes, one for each place of `moments`.
    pub values: Vec<Vec<f64>>,
    pub moments: Moments,
    /// For an ensemble, whose median is then in `values`.
    pub band: Option<Band>,
    views: Vec<View>,
    dates: Option<Dates>,
}

/// What a panel shows, as positions among the layout's variables.
pub enum Panel {
    Series(Vec<usize>),
    /// An array of one axis.
    Field(usize),
    /// An array of two.
    Maps(usize),
}

impl Panel {
    fn variables(&self) -> &[usize] {
        match self {
            Panel::Series(members) => members,
            Panel::Field(index) | Panel::Maps(index) => std::slice::from_ref(index),
        }
    }
}

impl Data {
    /// Fails if the options ask for what the run does not have.
    pub fn new(layout: &Layout, span: [f64; 2], options: &PlotOptions) -> Result<Data, String> {
        let band = Band::of(layout);
        let layout = &layout.of_one_member();
        let held = view::resolve(layout, options)?;
        let (views, variables) = layout.variables.iter().map(|variable| View::new(layout, variable, &held)).unzip();
        let drawn = Layout { variables, ..layout.clone() };
        Ok(Data {
            panels: panels(&drawn),
            times: Vec::new(),
            values: vec![Vec::new(); layout.variables.len()],
            moments: Moments::new(&options.times, span)?,
            dates: Dates::of(layout, span),
            layout: drawn,
            views,
            band,
        })
    }

    /// How many variables are in no panel.
    pub fn left_out(&self) -> usize {
        self.values.len() - self.panels.iter().map(|panel| panel.variables().len()).sum::<usize>()
    }

    pub fn record(&mut self, t: f64, values: &[Vec<f64>]) {
        self.times.push(t);
        let places = self.moments.offer(t);
        for panel in &self.panels {
            for &index in panel.variables() {
                let kept = &mut self.values[index];
                let mut cells = || match &mut self.band {
                    Some(band) => band.record(index, &values[index], &self.views[index]),
                    None => self.views[index].cells(&values[index]).collect(),
                };
                if !matches!(panel, Panel::Maps(_)) {
                    kept.extend(cells());
                } else if !places.is_empty() {
                    let map = cells();
                    kept.resize(self.moments.places() * map.len(), 0.0);
                    places.iter().for_each(|place| kept[place * map.len()..][..map.len()].copy_from_slice(&map));
                }
            }
        }
    }

    /// The name and the units of an array, and where its other axes are held.
    pub fn title(&self, index: usize) -> String {
        let variable = &self.layout.variables[index];
        labelled(&variable.name, &variable.units) + &self.views[index].caption
    }

    /// A time in words: its date if there is one.
    pub fn moment(&self, t: f64) -> String {
        match self.dates.and_then(|dates| dates.text(t)) {
            Some(date) => date + " UTC",
            None => format!("{} = {}", labelled(&self.layout.time, ""), short(rounded(t))),
        }
    }

    /// An axis of time, with dates if there are any, and its name.
    pub fn time_axis(&self, plain: Scale) -> (Scale, String) {
        match self.dates.and_then(|dates| plain.dated(dates)) {
            Some(dated) => (dated, format!("time from {}", self.moment(self.times[0]))),
            None => (plain, labelled(&self.layout.time, "")),
        }
    }
}

/// A scalar joins the first panel that has its units and room. An array gets one of its own, unless it has no cells.
fn panels(layout: &Layout) -> Vec<Panel> {
    let mut panels = Vec::new();
    for (index, variable) in layout.variables.iter().enumerate() {
        if variable.axes.is_empty() {
            let fits =
                |members: &[usize]| members.len() < SERIES && layout.variables[members[0]].units == variable.units;
            let shared = panels.iter_mut().find_map(|panel| match panel {
                Panel::Series(members) if fits(members) => Some(members),
                _ => None,
            });
            match shared {
                Some(members) => members.push(index),
                None => panels.push(Panel::Series(vec![index])),
            }
        } else if variable.axes.iter().all(|axis| axis.len > 0) {
            panels.push(if variable.axes.len() == 1 { Panel::Field(index) } else { Panel::Maps(index) });
        }
    }
    panels.truncate(PANELS);
    panels
}
