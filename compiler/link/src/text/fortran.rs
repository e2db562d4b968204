//! `NAME.f90`: a Fortran 2008 module with the names and arguments of the header.
//!
//! Most functions are bound directly. One that takes or gives a string or a description gets a wrapper, so that the
//! host passes ordinary Fortran strings.

use super::banner::banner;
use crate::Library;
use crate::api::{Function, Parameter, Prototype};

const TEXT: &str = "const char *";
const VARIABLE: &str = "const NAME_variable *";

pub fn module(library: &Library) -> String {
    let api = &library.api;
    let (wrapped, direct): (Vec<&Function>, Vec<&Function>) =
        api.functions.iter().partition(|one| needs_wrapper(&one.prototype));
    let mut text =
        format!("! {}\nmodule NAME\n  use, intrinsic :: iso_c_binding\n  implicit none\n  private\n\n", banner());
    for constant in &api.constants {
        text += &format!(
            "  ! {}\n  integer(c_int), parameter, public :: {} = {}\n",
            constant.doc, constant.name, constant.value
        );
    }
    text.extend(api.types.iter().map(|one| format!("{}\n", one.fortran)));
    text.extend(api.functions.iter().map(|one| format!("  public :: {}\n", one.prototype.name)));
    text += "  public :: NAME_string\n\n  interface\n";
    for Function { doc, prototype, .. } in direct {
        text += &indent(4, &format!("! {doc}\n{}\n", binding(prototype, &prototype.name)));
    }
    text += "  end interface\n\ncontains\n\n";
    text.extend(wrapped.iter().map(|one| indent(2, &format!("! {}\n{}\n", one.doc, wrapper(&one.prototype)))));
    library.name.fill(&(text + include_str!("../../templates/string.f90") + "end module\n"))
}

fn needs_wrapper(prototype: &Prototype) -> bool {
    [TEXT, VARIABLE].contains(&&*prototype.result) || prototype.parameters.iter().any(|parameter| parameter.ty == TEXT)
}

/// The interface body of the C function, under the Fortran name `local`.
fn binding(prototype: &Prototype, local: &str) -> String {
    let mut text = format!("{} &\n    bind(c, name=\"{}\")\n", opening(prototype, local), prototype.name);
    text += "  use, intrinsic :: iso_c_binding\n";
    text.extend(prototype.parameters.iter().map(|Parameter { ty, name }| format!("  {}\n", argument(ty, name))));
    if prototype.result != "void" {
        text += &format!("  {} :: answer\n", scalar(&prototype.result));
    }
    text + &format!("end {}\n", keyword(prototype))
}

/// A function that gives each string its null character, calls the C function, and converts its result.
fn wrapper(prototype: &Prototype) -> String {
    let mut declarations = String::new();
    let mut statements = String::new();
    let mut passed = Vec::new();
    for Parameter { ty, name } in &prototype.parameters {
        if ty == TEXT {
            declarations +=
                &format!("character(*), intent(in) :: {name}\ncharacter(len({name}) + 1, c_char) :: {name}_c\n");
            statements += &format!("{name}_c = {name}\n{name}_c(len_trim({name}) + 1:) = c_null_char\n");
            passed.push(format!("{name}_c"));
        } else {
            declarations += &format!("{}\n", argument(ty, name));
            passed.push(name.clone());
        }
    }
    let call = format!("raw({})", passed.join(", "));
    let (result, last) = match &*prototype.result {
        TEXT => ("character(:), allocatable :: answer".into(), format!("answer = NAME_string({call})")),
        VARIABLE => (
            "type(NAME_variable), pointer :: answer\ntype(c_ptr) :: address".into(),
            format!("address = {call}\nanswer => null()\nif (c_associated(address)) call c_f_pointer(address, answer)"),
        ),
        ty => (format!("{} :: answer", scalar(ty)), format!("answer = {call}")),
    };
    // Unless it is declared, an intrinsic function is hidden by a module of the same name.
    let interface = indent(2, &binding(prototype, "raw"));
    let body = format!(
        "intrinsic :: len, len_trim, null\n{declarations}{result}\ninterface\n{interface}end interface\n{statements}{last}\n"
    );
    format!("{}\n{}end function\n", opening(prototype, &prototype.name), indent(2, &body))
}

fn keyword(prototype: &Prototype) -> &'static str {
    if prototype.result == "void" { "subroutine" } else { "function" }
}

fn opening(prototype: &Prototype, name: &str) -> String {
    let names = prototype.parameter_names();
    let result = if prototype.result == "void" { "" } else { " result(answer)" };
    // A line has 132 characters, and the library's name may take 40.
    let turn = if name.len() + names.len() > 60 { " &\n    " } else { "" };
    format!("{} {name}({turn}{names}){result}", keyword(prototype))
}

fn argument(ty: &str, name: &str) -> String {
    match ty.strip_suffix(" *").and_then(|element| number(element.trim_start_matches("const "))) {
        Some(element) if ty.starts_with("const") => format!("{element}, intent(in) :: {name}(*)"),
        Some(element) => format!("{element}, intent(inout) :: {name}(*)"),
        None => format!("{}, value :: {name}", scalar(ty)),
    }
}

fn scalar(ty: &str) -> &'static str {
    number(ty).unwrap_or(if ty.ends_with('*') { "type(c_ptr)" } else { "type(c_funptr)" })
}

fn number(ty: &str) -> Option<&'static str> {
    Some(match ty {
        "char" => "character(kind=c_char)",
        "int" => "integer(c_int)",
        "int64_t" => "integer(c_int64_t)",
        "size_t" => "integer(c_size_t)",
        "ptrdiff_t" => "integer(c_intptr_t)",
        "float" => "real(c_float)",
        "double" => "real(c_double)",
        _ => return None,
    })
}

fn indent(spaces: usize, text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("{:spaces$}{line}\n", "") }).collect()
}
