//! The broad phase: a tree of bounding boxes, built in borrowed memory so that a call allocates nothing.

/// The three least coordinates of a box, then the three greatest.
pub(super) type Bounds = [f64; 6];

/// The box that holds nothing and meets nothing.
pub(super) const EMPTY: Bounds =
    [f64::INFINITY, f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];

const LEAF: usize = esmc_plan::Routine::LEAF;

/// The least box that holds both.
pub(super) fn union(a: &Bounds, b: &Bounds) -> Bounds {
    std::array::from_fn(|k| if k < 3 { a[k].min(b[k]) } else { a[k].max(b[k]) })
}

/// Whether two closed boxes share a point.
fn meet(a: &Bounds, b: &Bounds) -> bool {
    (0..3).all(|k| a[k] <= b[k + 3] && b[k] <= a[k + 3])
}

/// A balanced binary tree; node `n` has children `2n` and `2n + 1`, each with half of its items.
pub(super) struct Tree<'a> {
    boxes: &'a mut [Bounds],
    order: &'a mut [f64],
    nodes: &'a mut [Bounds],
}

impl<'a> Tree<'a> {
    pub(super) fn build(items: usize, bounds: impl Fn(usize) -> Bounds, scratch: &'a mut [f64]) -> Self {
        let (order, rest) = scratch.split_at_mut(items);
        let (boxes, nodes) = rest.as_chunks_mut().0.split_at_mut(items);
        for item in 0..items {
            order[item] = item as f64;
            boxes[item] = bounds(item);
        }
        let mut tree = Tree { boxes, order, nodes };
        tree.split(1, 0, items);
        tree
    }

    fn split(&mut self, node: usize, from: usize, to: usize) {
        let boxes = &*self.boxes;
        let items = &mut self.order[from..to];
        let all = items.iter().fold(EMPTY, |all, &item| union(&all, &boxes[item as usize]));
        self.nodes[node] = all;
        if items.len() <= LEAF {
            return;
        }
        let width = |k: usize| all[k + 3] - all[k];
        let axis = (1..3).fold(0, |best, k| if width(k) > width(best) { k } else { best });
        let centre = |item: f64| boxes[item as usize][axis] + boxes[item as usize][axis + 3];
        let half = items.len() / 2;
        items.select_nth_unstable_by(half, |&a, &b| centre(a).total_cmp(&centre(b)));
        self.split(2 * node, from, from + half);
        self.split(2 * node + 1, from + half, to);
    }

    /// Puts the items that meet `query` into `found`, ascending, and counts them. `None` if they do not fit.
    pub(super) fn search(&self, query: &Bounds, found: &mut [f64]) -> Option<usize> {
        let count = self.visit(1, self.order, query, found, 0)?;
        found[..count].sort_unstable_by(f64::total_cmp);
        Some(count)
    }

    fn visit(&self, node: usize, items: &[f64], query: &Bounds, found: &mut [f64], mut count: usize) -> Option<usize> {
        if !meet(&self.nodes[node], query) {
            return Some(count);
        }
        if items.len() > LEAF {
            let (low, high) = items.split_at(items.len() / 2);
            count = self.visit(2 * node, low, query, found, count)?;
            return self.visit(2 * node + 1, high, query, found, count);
        }
        for &item in items.iter().filter(|&&item| meet(&self.boxes[item as usize], query)) {
            *found.get_mut(count)? = item;
            count += 1;
        }
        Some(count)
    }
}
