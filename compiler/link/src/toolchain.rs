//! Drives the system's C compiler, which compiles the entry points and links.
//!
//! Every tool runs in a temporary folder and sees only fixed relative names, so that no path reaches the output.

use crate::output::{File, FileKind, failure};
use crate::text::shim::Shim;
use crate::{Library, Name};
use esmc_files::Scratch;
use esmc_source::Diagnostic;
use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The target that esmc itself runs on.
const HOST: &str = env!("ESMC_HOST");

const RUNTIME: &[u8] = include_bytes!(env!("ESMC_RUNTIME"));

/// The system libraries that the runtime and the kernels use.
pub(crate) const SYSTEM_LIBRARIES: [&str; 3] = ["m", "pthread", "dl"];

/// The kind of library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// `libNAME.so`.
    Shared,
    /// `libNAME.a`.
    Static,
}

impl Linkage {
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Linkage::Shared => "so",
            Linkage::Static => "a",
        }
    }
}

/// How to link.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The target triple.
    pub target: String,
    /// The kind of library.
    pub linkage: Linkage,
    /// The C compiler, if not the usual one for the target.
    pub cc: Option<PathBuf>,
    /// The runtime as a static library for the target, if not the one that esmc carries.
    pub runtime: Option<PathBuf>,
}

impl Toolchain {
    /// A shared object for this machine.
    pub fn host() -> Self {
        Toolchain { target: HOST.into(), linkage: Linkage::Shared, cc: None, runtime: None }
    }

    /// The name of the library's file.
    pub fn file_name(&self, name: &Name) -> String {
        format!("lib{name}.{}", self.linkage.suffix())
    }

    /// The library; or, where there is no runtime for the target, one object with all the rest.
    pub(crate) fn link(&self, library: &Library) -> Result<File, Diagnostic> {
        let shop = Workshop::new(self.compiler())?;
        let mut inputs = shop.write_model(library)?;
        let Some(runtime) = self.runtime()? else {
            let name = format!("{}.o", library.name);
            run(shop.compile("model.o", &inputs).args(["-r", "-nostdlib"]))?;
            return Ok(File { bytes: shop.read("model.o")?, name: name.into(), kind: FileKind::Data });
        };
        inputs.push(shop.write("runtime.a", &runtime)?);
        let name = self.file_name(&library.name);
        let exports = library.api.exports(&library.name);
        let kind = match self.linkage {
            Linkage::Shared => shop.shared(&name, &inputs, &exports).map(|()| FileKind::Executable),
            Linkage::Static => shop.archive(&name, &inputs, &exports).map(|()| FileKind::Data),
        }?;
        Ok(File { bytes: shop.read(&name)?, name: name.into(), kind })
    }

    fn runtime(&self) -> Result<Option<Cow<'static, [u8]>>, Diagnostic> {
        let Some(path) = &self.runtime else { return Ok((self.target == HOST).then_some(RUNTIME.into())) };
        let unreadable =
            |why| Diagnostic::invalid("link", format!("cannot read the runtime `{}`: {why}", path.display()));
        std::fs::read(path).map(|bytes| Some(bytes.into())).map_err(unreadable)
    }

    fn compiler(&self) -> OsString {
        match &self.cc {
            // A relative path would otherwise start from the temporary folder.
            Some(cc) if cc.components().count() > 1 => std::path::absolute(cc).unwrap_or_else(|_| cc.clone()).into(),
            Some(cc) => cc.into(),
            None if self.target == HOST => "cc".into(),
            None => format!("{}-gcc", self.target.replace("-unknown", "")).into(),
        }
    }
}

/// A temporary folder, and the compiler that works in it.
struct Workshop {
    folder: Scratch,
    cc: OsString,
}

impl Workshop {
    fn new(cc: OsString) -> Result<Self, Diagnostic> {
        let folder = Scratch::new().map_err(|why| failure(&std::env::temp_dir(), why))?;
        Ok(Workshop { folder, cc })
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes).map(|()| name.to_owned()).map_err(|why| failure(&path, why))
    }

    /// Writes the entry points and the kernels, and gives the names that the compiler takes.
    fn write_model(&self, library: &Library) -> Result<Vec<String>, Diagnostic> {
        let shim = Shim::of(library);
        for blob in &shim.blobs {
            self.write(&blob.file_name(), &blob.bytes)?;
        }
        let mut inputs = vec![self.write("entry.c", shim.text.as_bytes())?];
        for (number, object) in library.objects().enumerate() {
            inputs.push(self.write(&format!("kernels{number}.o"), object)?);
        }
        Ok(inputs)
    }

    fn read(&self, name: &str) -> Result<Vec<u8>, Diagnostic> {
        let missing = |why| Diagnostic::invalid("link", format!("`{}` made no `{name}`: {why}", self.cc.display()));
        std::fs::read(self.folder.path().join(name)).map_err(missing)
    }

    fn shared(&self, name: &str, inputs: &[String], exports: &[String]) -> Result<(), Diagnostic> {
        self.write("exports", format!("{{ global: {}; local: *; }};", exports.join("; ")).as_bytes())?;
        let mut cc = self.compile(name, inputs);
        cc.args(["-shared", "-static-libgcc", "-Wl,--gc-sections,--version-script=exports,-z,defs,--as-needed,-z,now"]);
        run(cc.arg(format!("-Wl,-soname,{name}")).args(SYSTEM_LIBRARIES.map(|name| format!("-l{name}")))).map(drop)
    }

    /// One object in which only the exports are global, so that archives of any versions link into one program.
    fn archive(&self, name: &str, inputs: &[String], exports: &[String]) -> Result<(), Diagnostic> {
        let mut cc = self.compile("model.o", inputs);
        cc.args(["-r", "-nostdlib", "-Wl,--gc-sections,--force-group-allocation"]);
        run(cc.args(exports.iter().map(|symbol| format!("-Wl,-u,{symbol}"))))?;
        let mut objcopy = self.binary_tool("objcopy")?;
        objcopy.args(exports.iter().map(|symbol| format!("--keep-global-symbol={symbol}")));
        run(objcopy.args(["--remove-section=.llvm*", "model.o"]))?;
        run(self.binary_tool("ar")?.args(["rcsD", name, "model.o"])).map(drop)
    }

    fn compile(&self, output: &str, inputs: &[String]) -> Command {
        let mut cc = self.command(&self.cc);
        cc.args(["-O1", "-fPIC", "-Wl,--strip-debug,-z,noexecstack", "-o", output]).args(inputs);
        cc
    }

    /// The program of this name that goes with the compiler.
    fn binary_tool(&self, name: &str) -> Result<Command, Diagnostic> {
        let path = run(self.command(&self.cc).arg(format!("-print-prog-name={name}")))?;
        Ok(self.command(path.trim().as_ref()))
    }

    fn command(&self, program: &OsStr) -> Command {
        let mut command = self.folder.command(program);
        command.env_remove("LD_RUN_PATH");
        command
    }
}

fn run(command: &mut Command) -> Result<String, Diagnostic> {
    let program = Path::new(command.get_program()).display().to_string();
    let output = Scratch::run(command).map_err(|why| {
        Diagnostic::invalid("link", format!("cannot run `{program}`, which links the library: {why}"))
            .advise("install a C compiler and binutils for the target, or name a compiler with `--cc`")
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr).lines().take(20).collect::<Vec<_>>().join("\n");
    Err(Diagnostic::invalid("link", format!("`{program}` failed ({})", output.status)).note(said))
}
