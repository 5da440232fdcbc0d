//! Parses one file with tree-sitter into a `Module`. Each language has a reader of its own.

mod go;
mod python;
mod rust;
mod syntax;
mod typescript;
mod uses;

use super::{Export, Import, Language, Module, Route, Shape, Use, UseKind};
use std::collections::HashSet;
use std::ops::Range;
use syntax::Syntax;
use tree_sitter::Parser;

/// Larger files are generated or bundled.
const MAX_BYTES: usize = 2 << 20;
/// The readers recurse, so a deeper tree is not read.
const MAX_DEPTH: usize = 400;
const WHOLE_FILE: Range<usize> = 0..usize::MAX;

/// Python's grammar aborts the process some hundreds of blocks deep, and each block is indented differently.
fn has_too_many_indentations(source: &str) -> bool {
    let joined = brain_support::pattern!(r"\\\r?\n").replace_all(source, "");
    let indentations = brain_support::pattern!(r"(?mR)^[ \t\f]+").find_iter(&joined);
    indentations.map(|found| found.as_str()).collect::<HashSet<_>>().len() > MAX_DEPTH / 2
}

/// Returns `None` if the language is unsupported, or the file is too large or too deeply nested.
pub fn read(path: &str, source: &str) -> Option<Module> {
    if source.len() > MAX_BYTES {
        return None;
    }
    let language = Language::of(path)?;
    let source = source.trim_start_matches('\u{feff}');
    if language == Language::Python && has_too_many_indentations(source) {
        return None;
    }
    let grammar = match language {
        Language::TypeScript if !path.ends_with('x') => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Language::TypeScript | Language::JavaScript => tree_sitter_typescript::LANGUAGE_TSX,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Go => tree_sitter_go::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    let tree = parser.parse(source, None)?;
    let root = Syntax { node: tree.root_node(), source };
    let mut depth = 0;
    root.walk(|_, ancestors| depth = depth.max(ancestors.len()));
    if depth > MAX_DEPTH {
        return None;
    }
    let mut module = Module {
        path: path.to_owned(),
        exports: Vec::new(),
        has_syntax_errors: root.node.has_error(),
        language,
        private: Vec::new(),
        imports: Vec::new(),
        uses: Vec::new(),
        submodules: Vec::new(),
        package: String::new(),
        maybe_defined: HashSet::new(),
        may_define_any: false,
    };
    match language {
        Language::TypeScript | Language::JavaScript => typescript::read(root, &mut module),
        Language::Python => python::read(root, &mut module),
        Language::Rust => rust::read(root, &mut module),
        Language::Go => go::read(root, &mut module),
    }
    uses::collect(root, &mut module);
    Some(module)
}

impl Export {
    /// Returns `None` if the signature of `definition` has syntax errors.
    fn at(definition: Syntax, name: &str, shape: Shape) -> Option<Export> {
        let outside =
            ["name", "parameters", "return_type", "result"].into_iter().filter_map(|it| definition.field(it));
        let is_broken = match shape {
            Shape::Function(_) => outside.chain(definition.child("ERROR")).any(|part| part.node.has_error()),
            _ => definition.node.has_error(),
        };
        let bases = ["class_heritage", "extends_type_clause", "argument_list"]
            .into_iter()
            .find_map(|it| definition.child(it));
        let extends =
            bases.map(|it| it.one_line().trim_start_matches("extends ").trim_matches(['(', ')']).to_owned());
        (!is_broken).then(|| Export {
            name: name.to_owned(),
            line: definition.line(),
            shape,
            extends,
            is_exact: true,
        })
    }

    fn exact_if(self, is_exact: bool) -> Export {
        Export { is_exact: self.is_exact && is_exact, ..self }
    }
}

impl Module {
    fn define(&mut self, definitions: impl IntoIterator<Item = Export>, is_public: bool) {
        if is_public { &mut self.exports } else { &mut self.private }.extend(definitions);
    }

    /// Records an import, which is also a use of what it names.
    fn import(&mut self, at: Syntax, import: Import, is_guarded: bool) {
        let route = import.route.clone();
        let line = at.line();
        let is_guarded = is_guarded || at.has_ignore_comment();
        self.uses.push(Use { route, line, usage: UseKind::Mention, is_guarded, must_exist: false });
        self.imports.push(import);
    }
}

impl Import {
    fn everywhere(name: &str, route: Route, is_reexported: bool) -> Import {
        Import { name: name.to_owned(), route, scope: WHOLE_FILE, is_reexported }
    }
}

#[test]
fn python_that_would_abort_its_grammar_is_not_read() {
    let blocks: String = (0..520).map(|depth| format!("{}if 'a':\n", " ".repeat(depth))).collect();
    assert!(read("a.py", &blocks).is_none());
}
