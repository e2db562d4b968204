//! What the compiler made of a model, and how long that took.

use crate::machines::most_demanding;
use crate::shown::shown;
use crate::{BuildOptions, Error, Lowered, passes};

/// The scheduler's account of each rule and of memory, and then the time of each pass.
pub fn report(lowered: &Lowered, options: &BuildOptions) -> Result<String, Error> {
    let mut request = lowered.library_request(options)?;
    let machine = most_demanding(options)?;
    let mut log = lowered.log.clone();
    let tape = shown(lowered, options, &mut request, &mut log)?;
    let schedule = passes::schedule(&tape, machine.target(), &request, &mut log)?;
    log.time("llvm", || machine.objects(&schedule.program, "esmc_"))?;

    let name = tape.interface.name.escape_debug();
    let account = schedule.report.to_string();
    let mut text = format!("{name} for {} ({})\n\n{}\n\n", machine.cpu(), machine.triple(), account.trim_end());
    text += &format!("{:<10}{:>10}\n", "pass", "ms");
    for (pass, time) in log.entries {
        text += &format!("{pass:<10}{:>10.1}\n", time.as_secs_f64() * 1e3);
    }
    Ok(text)
}
