//! An equality join by sorting: for each left key, the run of right positions whose key equals it.

use std::cmp::Ordering;

/// Writes `begin` and `end` (one each per left key), then the right positions in key order.
///
/// A key is `width` consecutive numbers. Positions with equal keys ascend, and a key with a NaN matches nothing.
pub(super) fn find(width: usize, left: &[f64], right: &[f64], out: &mut [f64]) {
    let rows = left.len() / width;
    let (begin, rest) = out.split_at_mut(rows);
    let (end, order) = rest.split_at_mut(rows);
    let key = |position: f64| &right[position as usize * width..][..width];

    let mut kept = 0;
    for (position, _) in right.chunks_exact(width).enumerate().filter(|(_, key)| is_comparable(key)) {
        order[kept] = position as f64;
        kept += 1;
    }
    let order = &mut order[..kept];
    order.sort_unstable_by(|&a, &b| compare(key(a), key(b)).then(a.total_cmp(&b)));

    for (row, wanted) in left.chunks_exact(width).enumerate() {
        let among = if is_comparable(wanted) { &*order } else { &[] };
        begin[row] = among.partition_point(|&p| compare(key(p), wanted).is_lt()) as f64;
        end[row] = among.partition_point(|&p| compare(key(p), wanted).is_le()) as f64;
    }
}

fn is_comparable(key: &[f64]) -> bool {
    !key.iter().any(|x| x.is_nan())
}

fn compare(a: &[f64], b: &[f64]) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}
