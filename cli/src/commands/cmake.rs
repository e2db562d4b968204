//! `esmc cmake`.

use crate::terminal::{self, Outcome};

const EXAMPLE: &str = "\
Example:
  esmc cmake > esmc.cmake

and then, in CMakeLists.txt:
  include(esmc.cmake)
  esmc_add_model(ocean ocean.esm OPTIONS -D NX=256)
  target_link_libraries(host PRIVATE ocean::ocean)";

/// Print the CMake function that compiles a model as part of a build
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Cmake {}

impl Cmake {
    pub fn run(self) -> Outcome {
        terminal::print(|out| out.write_all(esmc::CMAKE_MODULE.as_bytes()))
    }
}
