//! Runs tree-sitter within limits, and evens out the habits of its grammars.

use super::{MAX_DEPTH, starts_line, trimmed};
use crate::Reason;
use crate::format::Format;
use std::collections::HashSet;
use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;
use tree_sitter::{Language, ParseOptions, ParseState, Parser, TreeCursor};

/// The YAML grammar overruns a buffer past 250 levels, and a column can hold two of them.
const MAX_YAML_INDENT: usize = 120;
/// The YAML grammar counts lines in 16 bits.
const MAX_YAML_LINES: usize = 32_000;
/// The parser reports its progress after every 100 steps.
const MAX_PROGRESS_REPORTS: usize = 20_000;
/// The parser gets its text in pieces, which are counted too: Python's grammar reads a run of
/// comments again for each of them.
const PIECE_BYTES: usize = 1024;
const MAX_PIECES: usize = 100_000;

/// Kinds that are taken whole, apart from strings.
const ATOMS: [&str; 7] = [
    "regex",
    "block_scalar",
    "plain_scalar",
    "single_quote_scalar",
    "double_quote_scalar",
    "jsx_text",
    "dotted_name",
];
/// Kinds whose children stand in their place.
const TRANSPARENT: [&str; 3] = ["decorated_definition", "statement_list", "var_spec_list"];

/// A node of the parser's tree. Its range has no white space at either end.
pub struct Parsed {
    pub kind: &'static str,
    pub field: &'static str,
    pub range: Range<usize>,
    pub children: Vec<Parsed>,
}

impl Parsed {
    pub fn is_comment(&self) -> bool {
        self.kind.ends_with("comment")
    }

    fn fit_children(&mut self) {
        if let (Some(first), Some(last)) = (self.children.first(), self.children.last()) {
            self.range = first.range.start..last.range.end;
        }
    }
}

fn grammar(format: Format) -> &'static Language {
    static GRAMMARS: LazyLock<[Language; 8]> = LazyLock::new(|| {
        [
            tree_sitter_python::LANGUAGE,
            tree_sitter_rust::LANGUAGE,
            tree_sitter_go::LANGUAGE,
            tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            tree_sitter_typescript::LANGUAGE_TSX,
            tree_sitter_json::LANGUAGE,
            tree_sitter_toml_ng::LANGUAGE,
            tree_sitter_yaml::LANGUAGE,
        ]
        .map(Language::from)
    });
    let [python, rust, go, typescript, tsx, json, toml, yaml] = &*GRAMMARS;
    match format {
        Format::Python => python,
        Format::Rust => rust,
        Format::Go => go,
        Format::TypeScript => typescript,
        Format::Tsx => tsx,
        Format::Json => json,
        Format::Toml => toml,
        Format::Yaml => yaml,
        Format::Prose | Format::Entries(_) => unreachable!("{format:?} is read by lines"),
    }
}

pub fn parse(format: Format, source: &str) -> Result<Parsed, Reason> {
    let is_deep =
        |line: &str| line.len() - line.trim_start_matches([' ', '-', '?', ':']).len() > MAX_YAML_INDENT;
    if format == Format::Yaml
        && (source.lines().count() > MAX_YAML_LINES || source.split(['\n', '\r']).any(is_deep))
    {
        return Err(Reason::TooLarge);
    }
    if format == Format::Python && has_too_many_indentations(source) {
        return Err(Reason::TooLarge);
    }
    let language = grammar(format);
    let tree = run_parser(language, source, matches!(format, Format::Json | Format::Rust))?;
    let reader = Reader { format, source, language };
    let root = Parsed {
        kind: reader.kind(tree.root_node()),
        field: "",
        range: 0..source.len(),
        children: reader.children(&mut tree.walk(), 0)?,
    };
    // The grammar accepts a key or table that is defined twice.
    let is_bad_toml = format == Format::Toml && toml::de::DeTable::parse(source).is_err();
    let is_bad_json =
        format == Format::Json && root.children.iter().filter(|child| !child.is_comment()).count() > 1;
    if is_bad_toml || is_bad_json || tree.root_node().is_error() || !reader.is_covered(&root) {
        return Err(Reason::DoesNotParse);
    }
    Ok(root)
}

/// Python's grammar aborts the process some hundreds of blocks deep, before any depth can be measured.
/// Each of those blocks has an indentation of its own.
fn has_too_many_indentations(source: &str) -> bool {
    let joined = source.replace("\\\r\n", "").replace("\\\n", "");
    let indentation = |line: &'_ str| line.len() - line.trim_start_matches([' ', '\t', '\x0c']).len();
    let indentations = joined.split(['\n', '\r']).map(|line| &line[..indentation(line)]);
    indentations.collect::<HashSet<_>>().len() > MAX_DEPTH
}

/// With `keeps_errors`, the caller decides which errors are only gaps in the grammar.
fn run_parser(language: &Language, source: &str, keeps_errors: bool) -> Result<tree_sitter::Tree, Reason> {
    let mut parser = Parser::new();
    parser.set_language(language).expect("the grammars are built with the parser");
    let (mut reports, mut pieces) = (0, 0);
    let mut progress = |state: &ParseState| {
        reports += 1;
        let has_error = state.has_error() && !keeps_errors;
        if has_error || reports > MAX_PROGRESS_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut read = |at: usize, _| {
        pieces += 1;
        let rest = source.as_bytes().get(at..).filter(|_| pieces <= MAX_PIECES).unwrap_or_default();
        &rest[..rest.len().min(PIECE_BYTES)]
    };
    let tree = parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut progress)),
    );
    match tree {
        _ if pieces > MAX_PIECES || reports > MAX_PROGRESS_REPORTS => Err(Reason::TooLarge),
        Some(tree) if keeps_errors || !tree.root_node().has_error() => Ok(tree),
        _ => Err(Reason::DoesNotParse),
    }
}

struct Reader<'a> {
    format: Format,
    source: &'a str,
    language: &'static Language,
}

impl Reader<'_> {
    fn kind(&self, node: tree_sitter::Node) -> &'static str {
        self.language.node_kind_for_id(node.kind_id()).unwrap_or_default()
    }

    fn children(&self, cursor: &mut TreeCursor, depth: usize) -> Result<Vec<Parsed>, Reason> {
        let mut children = Vec::new();
        if depth > MAX_DEPTH {
            return Err(Reason::TooLarge);
        }
        if cursor.goto_first_child() {
            loop {
                self.add(cursor, depth, &mut children)?;
                if !cursor.goto_next_sibling() {
                    break;
                }
            }
            cursor.goto_parent();
        }
        Ok(children)
    }

    /// Adds the cursor's node to its siblings.
    fn add(&self, cursor: &mut TreeCursor, depth: usize, siblings: &mut Vec<Parsed>) -> Result<(), Reason> {
        let node = cursor.node();
        let text = self.source.get(node.byte_range()).ok_or(Reason::DoesNotParse)?;
        let mut parsed = Parsed {
            kind: self.kind(node),
            field: cursor
                .field_id()
                .and_then(|id| self.language.field_name_for_id(id.get()))
                .unwrap_or_default(),
            range: trimmed(self.source, node.byte_range()),
            children: Vec::new(),
        };
        let is_string = parsed.kind.contains("string") && parsed.kind != "concatenated_string";
        let is_atom = is_string || parsed.is_comment() || ATOMS.contains(&parsed.kind);
        if self.format == Format::Rust
            && node.is_error()
            && node.parent().is_some_and(|parent| parent.kind() == "parameters")
        {
            // A parameter may have several attributes, but the grammar allows only one.
            let mut attributes = self.children(cursor, depth + 1)?;
            if !attributes.iter().all(|child| child.kind == "attribute_item" || child.is_comment()) {
                return Err(Reason::DoesNotParse);
            }
            siblings.append(&mut attributes);
            return Ok(());
        }
        let hides_error =
            node.has_error() && (is_atom || !node.children(&mut node.walk()).any(|child| child.has_error()));
        if node.is_error() || node.is_missing() || hides_error {
            // JSON with comments allows a last comma, which the grammar does not.
            let is_last_comma =
                text == "," && self.source[node.end_byte()..].trim_start().starts_with(['}', ']', '/']);
            if !is_last_comma || self.format != Format::Json || depth == 0 || siblings.len() < 2 {
                return Err(Reason::DoesNotParse);
            }
            parsed.kind = ",";
        } else if !is_atom {
            parsed.children = self.children(cursor, depth + 1)?;
            if !self.is_covered(&parsed) {
                parsed.children.clear();
            }
        }
        if parsed.range.is_empty() {
            return Ok(());
        }
        if TRANSPARENT.contains(&parsed.kind) && !parsed.children.is_empty() {
            siblings.append(&mut parsed.children);
            return Ok(());
        }
        let mut following = parsed.children.split_off(self.own_children(&parsed));
        parsed = self.without_wrapper(parsed);
        if self.is_indented_list(parsed.kind) && !parsed.children.is_empty() {
            let is_above = |node: &&Parsed| node.is_comment() && starts_line(self.source, node.range.start);
            let above = siblings.iter().rev().take_while(is_above).count();
            parsed.children.splice(0..0, siblings.drain(siblings.len() - above..));
        }
        parsed.fit_children();
        siblings.push(parsed);
        siblings.append(&mut following);
        Ok(())
    }

    /// Whether there is only white space between the node's children.
    fn is_covered(&self, node: &Parsed) -> bool {
        let starts = node.children.iter().map(|child| child.range.start).chain([node.range.end]);
        let ends = [node.range.start].into_iter().chain(node.children.iter().map(|child| child.range.end));
        ends.zip(starts)
            .all(|(end, start)| self.source.get(end..start).is_some_and(|gap| gap.trim().is_empty()))
    }

    /// A list with no brackets, to which a comment belongs by its column.
    fn is_indented_list(&self, kind: &str) -> bool {
        matches!(
            (self.format, kind),
            (Format::Python, "block") | (Format::Yaml, "block_mapping" | "block_sequence")
        )
    }

    /// How many children are the node's own. Grammars also give it the comments and the separator
    /// that follow it.
    fn own_children(&self, node: &Parsed) -> usize {
        let is_script = matches!(self.format, Format::TypeScript | Format::Tsx);
        let separator = match node.kind {
            "match_arm" => ",",
            _ if is_script && !node.kind.starts_with("switch_") => ";",
            _ => "",
        };
        let is_code = |child: &Parsed| !child.is_comment() && child.kind != separator;
        let Some(last_code) = node.children.iter().rposition(is_code) else { return node.children.len() };
        let column = |at: usize| self.source[..at].bytes().rev().take_while(|byte| *byte != b'\n').count();
        let is_indented = self.is_indented_list(node.kind);
        let is_own = |comment: &&Parsed| {
            if starts_line(self.source, comment.range.start) {
                is_indented && column(comment.range.start) >= column(node.children[last_code].range.start)
            } else {
                is_indented || matches!(node.kind, "table" | "table_array_element")
            }
        };
        last_code + 1 + node.children[last_code + 1..].iter().take_while(is_own).count()
    }

    /// The only child of a node that adds nothing to it, or else the node.
    fn without_wrapper(&self, mut node: Parsed) -> Parsed {
        if node.children.len() != 1 || self.is_indented_list(node.kind) {
            return node;
        }
        let child = node.children.remove(0);
        Parsed { field: node.field, ..child }
    }
}
