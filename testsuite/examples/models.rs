//! Writes the random model of each seed into a folder, for `scripts/record.py`. `ESMC_SEEDS` chooses the seeds.

use esmc_testsuite::{random_model, seeds};
use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("the argument is a folder"));
    std::fs::create_dir_all(&folder)?;
    for seed in seeds(40) {
        std::fs::write(folder.join(format!("seed{seed}.esm")), random_model(seed))?;
    }
    Ok(())
}
