//! Polygon overlaps and the overlap gate.

use super::{Document, assert_says, rate};
use std::f64::consts::PI;

fn rectangle([west, south, east, north]: [f64; 4]) -> [[f64; 2]; 4] {
    [[west, south], [east, south], [east, north], [west, north]]
}

/// A row of cells of height 1, from 0 to 12.
fn strip(cells: u32, shift: f64) -> Vec<[[f64; 2]; 4]> {
    let edge = |k: u32| shift + f64::from(12 * k) / f64::from(cells);
    (0..cells).map(|k| rectangle([edge(k), 0.0, edge(k + 1), 1.0])).collect()
}

#[test]
fn overlaps_regrid_conservatively() {
    let area = "(polygon_intersection_area (at source i) (at target j) :manifold planar)";
    let fixed =
        |op: &str, a, b, fields: &str| format!("({op} (const {:?}) (const {:?}) {fields})", rectangle(a), rectangle(b));
    let shoelace = "(* 0.5 (- (* (at clip v 1) (at clip (+ v 1) 2)) (* (at clip (+ v 1) 1) (at clip v 2))))";
    Document::new("fine 12 coarse 3 corner 4 xy 2 ring {kind derived from_faq clipped} spots 2")
        .parameter("source fine corner xy", &format!("{:?}", strip(12, 0.0)))
        .parameter("target coarse corner xy", &format!("{:?}", strip(3, 0.5)))
        .parameter("east spots", "[3 20]")
        .parameter("north spots", "[0.5 0.5]")
        .state("u fine", "[1 2 3 4 5 6 7 8 9 10 11 12]")
        .observed("weight fine coarse", &format!("(faq [i j] {{i fine j coarse}} {area})"))
        .observed(
            "clip ring xy",
            &fixed("intersect_polygon", [0.0, 0.0, 2.0, 2.0], [1.0, 0.5, 3.0, 3.0], ":manifold planar :id clipped"),
        )
        .gives("coarse", "(faq [j] {i fine j coarse} (* (at weight i j) (at u i)))", &[12.0, 28.0, 37.5])
        .gives("coarse", &format!("(faq [j] {{i fine j coarse}} (* {area} (at u i)))"), &[12.0, 28.0, 37.5])
        .gives(
            "coarse",
            &format!("(faq [j] {{i fine j coarse}} (at u i) :reduce max :filter (> {area} 0.6))"),
            &[4, 8, 12],
        )
        .gives(
            "coarse",
            "(faq [j] {j coarse} (polygon_intersection_area (at target j) (at source 5) :manifold planar))",
            &[0.5, 0.5, 0.0],
        )
        .gives(
            "coarse",
            "(faq [j] {i fine j coarse} i :join [{overlap {src_env [source] tgt_env [target]}}])",
            &[15, 35, 42],
        )
        .gives(
            "spots",
            "(faq [p] {i fine p spots} i :join [{overlap {src_env [east north] tgt_env [source]}}])",
            &[7, 0],
        )
        .gives(
            "spots",
            "(faq [p] {i fine p spots} i :join [{overlap {src_env [east north] tgt_env [source] eps 0.5}}])",
            &[14, 0],
        )
        .gives("", &format!("(faq [] {{v ring}} {shoelace})"), &[1.5])
        .gives_about(
            "",
            &fixed(
                "polygon_intersection_area",
                [135.0, 0.0, 225.0, 90.0],
                [-180.0, 0.0, -90.0, 90.0],
                ":manifold spherical",
            ),
            &[PI / 4.0],
        )
        .check_and(|instance| {
            let cell = |k: usize| strip(3, 0.0)[k % 3][k / 3 % 4][k / 12];
            instance.set_input("target", &(0..24).map(cell).collect::<Vec<_>>()).unwrap();
            assert_eq!(rate(instance, "case1").unwrap(), [10.0, 26.0, 42.0]);
            instance.set_input("target", &[f64::NAN; 24]).unwrap();
            assert_says(&rate(instance, "case1").unwrap_err(), &["polygon is not finite"]);
        });
}
