//! Chooses what each panel shows, and keeps the records that it needs.

use esmc_data::Layout;

/// The most panels in a plot.
const PANELS: usize = 6;
/// The most series in a panel.
pub const SERIES: usize = 10;

pub struct Data {
    pub layout: Layout,
    pub panels: Vec<Panel>,
    pub times: Vec<f64>,
    /// For each variable, its records one after another; for one of several axes, the last only.
    pub values: Vec<Vec<f64>>,
}

/// What a panel shows, as positions among the layout's variables.
pub enum Panel {
    Series(Vec<usize>),
    Field(usize),
}

impl Panel {
    fn variables(&self) -> &[usize] {
        match self {
            Panel::Series(members) => members,
            Panel::Field(index) => std::slice::from_ref(index),
        }
    }
}

impl Data {
    pub fn new(layout: &Layout) -> Data {
        let values = vec![Vec::new(); layout.variables.len()];
        Data { layout: layout.clone(), panels: panels(layout), times: Vec::new(), values }
    }

    /// How many variables are in no panel.
    pub fn left_out(&self) -> usize {
        self.values.len() - self.panels.iter().map(|panel| panel.variables().len()).sum::<usize>()
    }

    pub fn record(&mut self, t: f64, values: &[Vec<f64>]) {
        self.times.push(t);
        for &index in self.panels.iter().flat_map(Panel::variables) {
            if self.layout.variables[index].axes.len() > 1 {
                self.values[index].clear();
            }
            self.values[index].extend(&values[index]);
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
            panels.push(Panel::Field(index));
        }
    }
    panels.truncate(PANELS);
    panels
}
