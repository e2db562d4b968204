//! Chooses the records of which maps are drawn, as they go by.

/// The most times that a caller may ask for.
const MOST: usize = 12;
/// How many are drawn unasked.
const USUAL: usize = 4;

/// Places for records. Whoever holds the cells keeps one record for each place.
pub struct Moments {
    /// Each has a place, for the nearest record so far. Unless they were asked for, the first records have places too.
    targets: Vec<f64>,
    /// The time of the record in each place.
    times: Vec<Option<f64>>,
    records: usize,
}

impl Moments {
    pub fn new(asked: &[f64], [start, end]: [f64; 2]) -> Result<Moments, String> {
        if asked.len() > MOST {
            return Err(format!("a plot has maps of at most {MOST} times, not {}", asked.len()));
        }
        if let Some(outside) = asked.iter().find(|time| !(start..=end).contains(*time)) {
            return Err(format!("there can be no map at {outside}: the run is from {start} to {end}"));
        }
        let quarters = (1..=USUAL).map(|part| start + (end - start) * part as f64 / USUAL as f64);
        let (targets, places) =
            if asked.is_empty() { (quarters.collect(), 2 * USUAL) } else { (asked.into(), asked.len()) };
        Ok(Moments { targets, times: vec![None; places], records: 0 })
    }

    pub fn places(&self) -> usize {
        self.times.len()
    }

    /// Hears of the next record, and gives the places that it takes.
    pub fn offer(&mut self, t: f64) -> Vec<usize> {
        let takes = |&place: &usize| match self.targets.get(place) {
            Some(target) => self.times[place].is_none_or(|earlier| (t - target).abs() <= (earlier - target).abs()),
            None => place == self.targets.len() + self.records,
        };
        let taken: Vec<usize> = (0..self.places()).filter(takes).collect();
        taken.iter().for_each(|&place| self.times[place] = Some(t));
        self.records += 1;
        taken
    }

    /// The time and the place of each record to draw, in order. A run with few records has all of them drawn.
    pub fn chosen(&self) -> Vec<(f64, usize)> {
        let has_all = self.targets.len() + self.records <= self.places();
        let places = 0..if has_all { self.places() } else { self.targets.len() };
        let mut chosen: Vec<_> = places.filter_map(|place| Some((self.times[place]?, place))).collect();
        chosen.sort_by(|a, b| a.0.total_cmp(&b.0));
        chosen.dedup_by_key(|(time, _)| *time);
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(asked: &[f64], records: impl IntoIterator<Item = i32>) -> Vec<f64> {
        let mut moments = Moments::new(asked, [0.0, 24.0]).unwrap();
        records.into_iter().for_each(|t| drop(moments.offer(t.into())));
        moments.chosen().into_iter().map(|(time, _)| time).collect()
    }

    #[test]
    fn the_nearest_records_are_drawn_once_each() {
        assert_eq!(chosen(&[], 0..=24), [6., 12., 18., 24.]);
        assert_eq!(chosen(&[], 0..=8), [6., 8.], "a run that ends early");
        assert_eq!(chosen(&[], [0, 1, 24]), [0., 1., 24.]);
        assert_eq!(chosen(&[20.2, 0.0, 19.9], 0..=24), [0., 20.]);
        assert!(Moments::new(&[25.0], [0.0, 24.0]).is_err() && Moments::new(&[1.0; 13], [0.0, 24.0]).is_err());
    }
}
