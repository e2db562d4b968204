//! `docs/messages.md` lists every code that a finding can have, and no other.
//!
//! The codes are found in the text of the sources. One reaches a diagnostic through a parameter `code: &'static str`:
//! as a literal, through a constant, or through a local variable that is called `code` too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The text of every Rust file under a folder, without its tests.
fn sources(folder: &Path, found: &mut Vec<String>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("tests") {
            sources(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(path).unwrap();
            found.extend(text.split("#[cfg(test)]").next().map(String::from));
        }
    }
}

/// Words, strings with their quotes, and single marks. Comments and white space are left out.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let len = match first {
            '/' if text.starts_with("//") => text.find('\n').unwrap_or(text.len()),
            'r' if text.starts_with("r#\"") => text.find("\"#").unwrap() + 2,
            '"' => quoted_len(text, '"'),
            '\'' if text[1..].starts_with('\\') || text.chars().nth(2) == Some('\'') => quoted_len(text, '\''),
            _ if is_in_word(first) => text.find(|c| !is_in_word(c)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        tokens.extend(Some(&text[..len]).filter(|token| !first.is_whitespace() && !token.starts_with("//")));
        text = &text[len..];
    }
    tokens
}

fn quoted_len(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let closes = |&(_, c): &(usize, char)| {
        let is_plain = !is_escaped;
        is_escaped = is_plain && c == '\\';
        is_plain && c == quote
    };
    text.char_indices().skip(1).find(closes).unwrap().0 + 1
}

/// The tokens before the first of `ends` that is outside all brackets, or before a closing bracket that has no match.
fn until<'a>(tokens: &'a [&'a str], ends: &[&str]) -> &'a [&'a str] {
    let mut depth = 0;
    let is_end = |token: &&str| {
        let is_outside = depth == 0;
        depth += i32::from(["(", "[", "{"].contains(token)) - i32::from([")", "]", "}"].contains(token));
        depth < 0 || (is_outside && ends.contains(token))
    };
    &tokens[..tokens.iter().position(is_end).unwrap_or(tokens.len())]
}

/// The items of the list that `tokens` start within.
fn items<'a>(tokens: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let mut rest = until(tokens, &[]);
    let mut items = Vec::new();
    while !rest.is_empty() {
        let item = until(rest, &[","]);
        rest = rest.get(item.len() + 1..).unwrap_or_default();
        items.push(item);
    }
    items
}

/// What a string holds, if it is spelled as a code.
fn as_code(token: &str) -> Option<&str> {
    let inside = token.strip_prefix('"')?.strip_suffix('"')?;
    (!inside.is_empty() && inside.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_'))
        .then_some(inside)
}

/// For the name of each function that takes a code, where the code stands among the arguments.
fn code_positions<'a>(files: &'a [Vec<&'a str>]) -> BTreeSet<(&'a str, usize)> {
    let mut positions = BTreeSet::new();
    for tokens in files {
        for at in (0..tokens.len()).filter(|&at| tokens[at] == "fn" && tokens[at + 1] != "(") {
            let open = at + tokens[at..].iter().position(|&token| token == "(").unwrap();
            let mut parameters = items(&tokens[open + 1..]).into_iter().filter(|item| item.last() != Some(&"self"));
            let position = parameters.position(|item| item == ["code", ":", "&", "'", "static", "str"]);
            positions.extend(position.map(|position| (tokens[at + 1], position)));
        }
        for declaration in tokens.windows(5) {
            if let ["let", closure, "=", "|", "code"] = *declaration {
                positions.insert((closure, 0));
            }
        }
    }
    positions
}

/// The codes in the statement that `tokens` start with, if it binds a variable whose name ends in `code`.
///
/// Its other strings are messages, single words, members of a list, or the arguments of a call.
fn bound_codes<'a>(tokens: &'a [&'a str]) -> Vec<&'a str> {
    let (pattern, statement) = match tokens[0] {
        "let" => (until(tokens, &["=", ";"]), until(tokens, &[";"])),
        "for" => (until(tokens, &["in", "{"]), until(tokens, &["{"])),
        _ => return Vec::new(),
    };
    if !pattern.iter().any(|word| word.ends_with("code")) {
        return Vec::new();
    }
    let is_key = |at: usize| tokens[0] == "for" && statement[at - 1] == "(";
    let mut is_in_value = vec![true];
    let mut codes = Vec::new();
    for (at, &token) in statement.iter().enumerate().skip(pattern.len()) {
        let follows_word = statement[at - 1].ends_with(|c: char| c.is_alphanumeric() || c == '!');
        match token {
            "(" => is_in_value.push(!follows_word),
            "[" | "{" => is_in_value.push(token == "{"),
            ")" | "]" | "}" => _ = is_in_value.pop(),
            _ if is_in_value.last() == Some(&true) && !is_key(at) => codes.extend(as_code(token)),
            _ => {}
        }
    }
    codes.retain(|code| code.contains('_'));
    codes
}

fn codes_in_sources() -> BTreeSet<String> {
    let mut texts = Vec::new();
    for folder in ["compiler", "cli"] {
        sources(&workspace().join(folder), &mut texts);
    }
    let files: Vec<Vec<&str>> = texts.iter().map(|text| tokens(text)).collect();
    let positions = code_positions(&files);

    let mut constants = BTreeMap::<&str, Vec<&str>>::new();
    for declaration in files.iter().flat_map(|tokens| tokens.windows(7)) {
        if let ["const", name, ":", "&", "str", "=", value] = *declaration {
            constants.entry(name).or_default().extend(as_code(value));
        }
    }
    let mut codes = BTreeSet::new();
    for (tokens, at) in files.iter().flat_map(|tokens| (1..tokens.len()).map(move |at| (tokens, at))) {
        codes.extend(bound_codes(&tokens[at..]));
        let name = tokens[..at]
            .strip_suffix(&[":", ":", "<", "(", ")", ">"])
            .unwrap_or(&tokens[..at])
            .last()
            .copied()
            .unwrap();
        // Many types have a `new`, and only one of them takes a code.
        if tokens[at] != "(" || (name == "new" && !matches!(tokens[at - 4], "Diagnostic" | "Self")) {
            continue;
        }
        for &(_, position) in positions.range((name, 0)..(name, usize::MAX)) {
            if let Some(&&[argument]) = items(&tokens[at + 1..]).get(position) {
                codes.extend(
                    as_code(argument).into_iter().chain(constants.get(argument).into_iter().flatten().copied()),
                );
            }
        }
    }
    codes.into_iter().map(String::from).collect()
}

/// The codes in the first column of the page's tables.
fn codes_in_manual() -> Vec<String> {
    let page = std::fs::read_to_string(workspace().join("docs/messages.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    let words = cells.flat_map(|cell| cell.split('`').step_by(2));
    words.filter(|word| !word.contains('[')).map(String::from).collect()
}

#[test]
fn the_manual_lists_every_code_once_and_no_other() {
    let given = codes_in_sources();
    let listed = codes_in_manual();
    let distinct: BTreeSet<String> = listed.iter().cloned().collect();
    let missing: Vec<&String> = given.difference(&distinct).collect();
    assert!(missing.is_empty(), "docs/messages.md lacks {missing:?}");
    let stale: Vec<&String> = distinct.difference(&given).collect();
    assert!(stale.is_empty(), "docs/messages.md has {stale:?}, which nothing gives");
    assert_eq!(listed.len(), distinct.len(), "docs/messages.md lists a code twice");
}
