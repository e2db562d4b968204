//! Reads a mechanism in MUSICA's format of configuration, version 0 or 1.

pub mod air;
mod lambda;
mod rates;
mod reactions;
mod species;
mod tree;

use crate::files::Files;
use crate::mechanism::{Mechanism, Units};
use air::Air;
use esmc_source::Diagnostic;
use reactions::{Reader, Version};
use species::AllSpecies;
use std::path::{Path, PathBuf};
use tree::{Fields, Node, invalid};

const UNITS: Units = Units { amount: "mol", length: "m" };

/// What a folder's mechanism is called.
const IN_FOLDER: [&str; 2] = ["config.json", "config.yaml"];

/// The parts of a mechanism, wherever its version keeps them.
struct Outline {
    version: Version,
    name: Option<String>,
    species: Vec<Node>,
    phases: Vec<Node>,
    reactions: Vec<Node>,
}

pub fn read(path: &Path, files: &mut Files) -> Result<Mechanism, Diagnostic> {
    let path = main_file(path);
    let root = tree::parse(&files.read(&path, None)?)?;
    let outline = match version_of(&root) {
        Some(Version::Zero) => outline_of_zero(&root, files)?,
        Some(Version::One) => outline_of_one(root.fields()?)?,
        None => {
            let finding = invalid("this is not a MUSICA mechanism", root.span);
            return Err(finding.note("one has `camp-files`, or `version`, `species` and `reactions`"));
        }
    };

    let name = outline.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let mut mechanism = Mechanism::new(name, "Imported from MUSICA.".to_owned(), UNITS);
    let air = Air::declare(&mut mechanism);
    let mut species = AllSpecies::default();
    for node in &outline.species {
        let mut fields = node.fields()?;
        fields.pass_over(&["type"]);
        species.declare(node, fields, &air, &mut mechanism)?;
    }
    for phase in &outline.phases {
        phase.fields()?.need("species")?.items()?.iter().try_for_each(|entry| species.read_in_phase(entry))?;
    }
    let mut reader = Reader {
        version: outline.version,
        air: &air,
        species: &species,
        mechanism: &mut mechanism,
        inputs: Default::default(),
        phase: None,
        number: 0,
    };
    outline.reactions.iter().try_for_each(|reaction| reader.read(reaction))?;
    Ok(mechanism)
}

/// Whether a file or a folder has the outline of a mechanism. A pipe is not read.
pub fn is_mechanism(path: &Path, files: &mut Files) -> bool {
    let path = main_file(path);
    path.is_file()
        && files.read(&path, None).and_then(|file| tree::parse(&file)).is_ok_and(|root| version_of(&root).is_some())
}

fn main_file(path: &Path) -> PathBuf {
    let candidates = IN_FOLDER.map(|name| path.join(name));
    if path.is_dir() {
        candidates.iter().find(|file| file.is_file()).unwrap_or(&candidates[0]).clone()
    } else {
        path.to_owned()
    }
}

fn version_of(root: &Node) -> Option<Version> {
    let mut fields = root.fields().ok()?;
    if fields.get("camp-files").or(fields.get("camp-data")).is_some() {
        return Some(Version::Zero);
    }
    fields.get("species").and(fields.get("reactions")).map(|_| Version::One)
}

fn outline_of_zero(root: &Node, files: &mut Files) -> Result<Outline, Diagnostic> {
    let mut documents = vec![root.clone()];
    for name in root.fields()?.get("camp-files").map_or(Ok(&[][..]), Node::items)? {
        let written = name.text()?;
        let missing = || Diagnostic::invalid("io", format!("there is no file `{written}`")).at(name.span);
        let path = files.find(written, name.span).ok_or_else(missing)?;
        let document = tree::parse(&files.read(&path, Some(name.span))?)?;
        document.fields()?.need("camp-data")?;
        documents.push(document);
    }

    let mut outline =
        Outline { version: Version::Zero, name: None, species: Vec::new(), phases: Vec::new(), reactions: Vec::new() };
    for document in &documents {
        for object in document.fields()?.get("camp-data").map_or(Ok(&[][..]), Node::items)? {
            let mut fields = object.fields()?;
            match &*fields.need("type")?.text()?.to_uppercase() {
                "CHEM_SPEC" => outline.species.push(object.clone()),
                // It is advice to MICM's solver, whose tolerances mean something else.
                "RELATIVE_TOLERANCE" => {}
                "MECHANISM" => {
                    outline.name = outline.name.take().or(fields.text("name")?.map(String::from));
                    outline.reactions.extend_from_slice(fields.need("reactions")?.items()?);
                    fields.finish()?;
                }
                _ => outline.reactions.push(object.clone()),
            }
        }
    }
    Ok(outline)
}

fn outline_of_one(mut fields: Fields) -> Result<Outline, Diagnostic> {
    let version = fields.need("version")?;
    if version.text()?.split('.').next() != Some("1") {
        let message = format!("this is version {}, and versions 0 and 1 are imported", version.text()?);
        return Err(Diagnostic::unsupported("version_too_new", message).at(version.span));
    }
    if let Some(key) =
        ["aerosol representations", "aerosol processes", "models"].into_iter().find_map(|key| fields.get(key))
    {
        return Err(Diagnostic::unsupported("unsupported_reaction", "only the gas phase is imported").at(key.span));
    }
    let outline = Outline {
        version: Version::One,
        name: fields.text("name")?.filter(|name| !name.is_empty()).map(String::from),
        species: fields.need("species")?.items()?.to_vec(),
        phases: fields.get("phases").map_or(Ok(&[][..]), Node::items)?.to_vec(),
        reactions: fields.need("reactions")?.items()?.to_vec(),
    };
    // Inventories tell a host where to find the values of the `EMIS` inputs.
    fields.pass_over(&["emissions"]);
    fields.finish()?;
    Ok(outline)
}
