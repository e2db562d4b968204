//! Random joins on keys, and random overlaps of polygons.

use super::{Axis, COORDINATES, CORNERS, INDICES, Writer, faq, op, quoted, set};

impl Writer {
    /// A reduction over the cells of another set whose key is that of the array's own cell.
    pub(super) fn join(&mut self, axes: &[Axis], along: Axis) -> String {
        let other = self.other_set(along);
        let [own_key, other_key] = [along, other].map(|axis| self.key(axis));
        let pairing = if self.rng.bool() {
            format!(r#""join": [{{"on": [[{own_key}, {other_key}]]}}]"#)
        } else {
            let sides =
                [op("index", &[own_key, quoted(INDICES[along.direction])]), op("index", &[other_key, quoted("m")])];
            format!(r#""filter": {}"#, op("==", &sides))
        };
        let body = self.term(axes, other);
        // A cell without a match has the identity, which for `max` is infinite.
        let fields = format!(r#", "reduce": "{}", {pairing}"#, self.pick(&["+", "+", "+", "+", "+", "*", "max"]));
        faq(axes, &body, &ranging_over(other), &fields)
    }

    /// A sum over the polygons of another set that overlap that of the array's own cell, weighted by area or not.
    pub(super) fn regridding(&mut self, axes: &[Axis], along: Axis) -> String {
        let other = self.other_set(along);
        let [own, others] = [along, other].map(|axis| self.polygons(axis));
        let body = self.term(axes, other);
        if self.rng.u8(..3) == 0 {
            let gate = format!(r#", "join": [{{"overlap": {{"src_env": [{others}], "tgt_env": [{own}]}}}}]"#);
            return faq(axes, &body, &ranging_over(other), &gate);
        }
        let area = format!(
            r#"{{"op": "polygon_intersection_area", "args": [{}, {}], "manifold": "{}"}}"#,
            op("index", &[others, quoted("m")]),
            op("index", &[own, quoted(INDICES[along.direction])]),
            self.pick(&["planar", "planar", "spherical"])
        );
        faq(axes, &op("*", &[area, body]), &ranging_over(other), "")
    }

    /// The faces of an axis of cells, or the cells of an axis of faces.
    fn other_set(&self, along: Axis) -> Axis {
        let cells = self.grid[along.direction];
        if along == cells { cells.faces() } else { cells }
    }

    /// A number that follows the array's indices, and `m` along the other set.
    fn term(&mut self, axes: &[Axis], other: Axis) -> String {
        self.enter(axes);
        self.scope.push((other.direction, quoted("m")));
        self.number(2)
    }

    /// Defines whole numbers from -3 to 3 along an axis, and gives their name.
    fn key(&mut self, axis: Axis) -> String {
        self.enter(&[axis]);
        let phase = op("+", &[quoted(INDICES[axis.direction]), self.number(1)]);
        let key = op("floor", &[op("*", &["3".into(), op("sin", &[phase])])]);
        self.helper(&[axis], &key)
    }

    /// Defines a row of slanted quadrilaterals along an axis, and gives their name. They follow the parameters alone,
    /// since an area has no derivative with respect to the state.
    fn polygons(&mut self, axis: Axis) -> String {
        let [index, corner, coordinate] = [axis, CORNERS, COORDINATES].map(|axis| quoted(INDICES[axis.direction]));
        let mut fraction = || format!("{:?}", f64::from(self.rng.u8(3..14)) / 8.0);
        let is_east = op("<", &[op("abs", &[op("-", &[corner.clone(), "2.5".into()])]), "1".into()]);
        let is_north = op(">", &[corner, "2".into()]);
        let west = op("*", &[fraction(), op("+", &[index, op("*", &["0.25".into(), is_north.clone()])])]);
        let [mut x, y] = [op("+", &[west, op("*", &[fraction(), is_east])]), op("*", &[fraction(), is_north])];
        if let Some((shift, _)) = self.known.iter().find(|(name, axes)| name.starts_with('p') && axes.is_empty()) {
            x = op("+", &[x, op("*", &[fraction(), quoted(shift)])]);
        }
        self.helper(&[axis, CORNERS, COORDINATES], &op("ifelse", &[op("==", &[coordinate, "1".into()]), x, y]))
    }

    fn helper(&mut self, axes: &[Axis], cell: &str) -> String {
        let name = format!("h{}", self.variables.len());
        self.observed(&name, axes, &faq(axes, cell, "", ""));
        quoted(&name)
    }
}

fn ranging_over(other: Axis) -> String {
    format!(r#", "m": {{"from": {}}}"#, set(other))
}
