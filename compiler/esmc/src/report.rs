//! What the compiler made of a model, and how long that took.

use crate::{BuildOptions, Error, Model, build, pipeline};

/// The scheduler's account of each rule and of memory, and then the time of each pass.
pub fn report(model: &Model, options: &BuildOptions) -> Result<String, Error> {
    let model = &model.shaped(options)?.model;
    let (machine, passes, mut timings) = (&build::machines(options)?[0], options.passes(), model.timings.clone());
    let tape = pipeline::prepare(model, &passes, &mut timings)?;
    let schedule = pipeline::schedule(&tape, machine.target(), &passes, &mut timings)?;
    timings.time("llvm", || machine.objects(&schedule.program, "esmc_"))?;
    let (name, account) = (model.name().escape_debug(), schedule.report.to_string());
    let mut text = format!("{name} for {} ({})\n\n{}\n\n", machine.cpu(), machine.triple(), account.trim_end());
    text += &format!("{:<10}{:>10}\n", "pass", "ms");
    text.extend(timings.0.iter().map(|(pass, time)| format!("{pass:<10}{:>10.1}\n", time.as_secs_f64() * 1e3)));
    Ok(text)
}
