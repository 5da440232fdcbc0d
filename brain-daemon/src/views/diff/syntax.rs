//! Finds the keywords, strings and comments of a file: with tree-sitter where Brain has a grammar, and
//! with synoptic's patterns for other languages.

use brain_proto::ops::Syntax;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};
use synoptic::TokOpt;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser};

/// Whatever takes longer stays uncoloured.
const MAX_TIME: Duration = Duration::from_secs(2);
/// Synoptic takes quadratic time in a line's length.
const MAX_PATTERN_LINE_BYTES: usize = 1000;

/// The syntax of each byte of `text`.
pub fn of(path: &str, text: &str) -> Vec<Option<Syntax>> {
    let (extension, began) = (path.rsplit('.').next().unwrap_or_default(), Instant::now());
    let mut bytes = vec![None; text.len()];
    match grammar(extension) {
        Some(language) => by_grammar(&language, text, began, &mut bytes),
        None => by_patterns(extension, text, began, &mut bytes),
    };
    bytes
}

fn grammar(extension: &str) -> Option<Language> {
    let grammar = match extension {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" | "js" | "jsx" | "mjs" | "cjs" => tree_sitter_typescript::LANGUAGE_TSX,
        _ => return None,
    };
    Some(grammar.into())
}

fn by_grammar(language: &Language, text: &str, began: Instant, bytes: &mut [Option<Syntax>]) -> Option<()> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut watch = |_: &ParseState| {
        if began.elapsed() > MAX_TIME { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut watch);
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options))?;
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let is_called = || text.get(node.end_byte()..).is_some_and(|rest| rest.starts_with('('));
        match of_node(&node, is_called) {
            Some(syntax) => bytes.get_mut(node.byte_range())?.fill(Some(syntax)),
            None if cursor.goto_first_child() => continue,
            None => {}
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(());
            }
        }
    }
}

/// The grammars name their nodes alike.
fn of_node(node: &Node, is_called: impl Fn() -> bool) -> Option<Syntax> {
    match node.kind() {
        word if !node.is_named() => {
            (word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic())).then_some(Syntax::Keyword)
        }
        "self" | "this" | "super" | "crate" | "mutable_specifier" => Some(Syntax::Keyword),
        "comment" | "line_comment" | "block_comment" => Some(Syntax::Comment),
        "string" | "template_string" | "regex" | "char_literal" | "rune_literal" => Some(Syntax::String),
        kind if kind.ends_with("string_literal") => Some(Syntax::String),
        "number" | "integer" | "float" | "integer_literal" | "int_literal" | "float_literal" => {
            Some(Syntax::Number)
        }
        "true" | "false" | "boolean_literal" | "none" | "nil" | "null" | "undefined" => Some(Syntax::Number),
        "type_identifier" | "primitive_type" | "predefined_type" => Some(Syntax::Type),
        "identifier" | "field_identifier" | "property_identifier" if is_called() => Some(Syntax::Function),
        _ => None,
    }
}

fn by_patterns(extension: &str, text: &str, began: Instant, bytes: &mut [Option<Syntax>]) -> Option<()> {
    // With a tab one space wide, its tokens are as long as the text that they stand for.
    let mut highlighter = synoptic::from_extension(extension, 1)?;
    let lines = text.split('\n').take_while(|_| began.elapsed() < MAX_TIME);
    let short =
        |line: &str| if line.len() > MAX_PATTERN_LINE_BYTES { String::new() } else { line.to_owned() };
    let mut start = 0;
    for (index, whole) in lines.enumerate() {
        let line = short(whole);
        highlighter.append(&line);
        let mut offset = start;
        for token in highlighter.line(index, &line) {
            let (words, syntax) = match token {
                TokOpt::Some(words, kind) => (words, of_token(&kind)),
                TokOpt::None(words) => (words, None),
            };
            bytes.get_mut(offset..offset + words.len())?.fill(syntax);
            offset += words.len();
        }
        start += whole.len() + 1;
    }
    Some(())
}

fn of_token(kind: &str) -> Option<Syntax> {
    match kind {
        "keyword" | "heading" | "tag" | "table" => Some(Syntax::Keyword),
        "string" | "character" | "link" | "block" => Some(Syntax::String),
        "comment" => Some(Syntax::Comment),
        "digit" | "boolean" => Some(Syntax::Number),
        "struct" | "type" | "namespace" | "attribute" | "key" => Some(Syntax::Type),
        "function" | "macro" => Some(Syntax::Function),
        _ => None,
    }
}
