//! The files that a build makes of a library.

use crate::{File, Library, Toolchain, text};
use esmc_source::Diagnostic;

impl Library<'_> {
    /// Links the library alone.
    pub fn link(&self, toolchain: &Toolchain) -> Result<File, Diagnostic> {
        toolchain.link(self)
    }

    /// The library, first, and then every file that goes with it.
    pub fn files(&self, toolchain: &Toolchain) -> Result<Vec<File>, Diagnostic> {
        let name = &self.name;
        let mut files = vec![
            self.link(toolchain)?,
            File::text(format!("{name}.h"), text::header::header(self)),
            File::text(format!("{name}.f90"), text::fortran::module(self)),
            File::text(format!("{name}.json"), text::manifest::manifest(self, toolchain)),
            File::text(format!("{name}.pc"), text::packages::pkg_config(self, toolchain)),
            File::text(format!("{name}Config.cmake"), text::packages::cmake_package(self, toolchain)),
        ];
        files.extend(text::packages::cvode_header(self).map(|text| File::text(format!("{name}_cvode.h"), text)));
        Ok(files)
    }
}
