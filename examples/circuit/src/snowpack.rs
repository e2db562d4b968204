//! An ordinary function. The attribute adds `snowpack_circuit()` beside it.

/// One day of a degree-day snow model: the new depth of the pack and the runoff, in millimetres of water.
#[handwired_rs::handwired]
pub fn snowpack(
    #[range(0.0, 500.0)] depth: f32,
    #[range(-30.0, 30.0)] celsius: f32,
    #[range(0.0, 60.0)] rain: f32,
    #[range(0.0, 8.0)] melt_rate: f32,
) -> (f32, f32) {
    let snow = if celsius < 1.0 { rain } else { 0.0 };
    let melt = (melt_rate * celsius.max(0.0)).min(depth + snow);
    (depth + snow - melt, rain - snow + melt)
}
