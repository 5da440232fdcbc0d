//! The identity of an item in code, JSON, TOML or YAML.

use super::identity::Identity;
use super::rank::{self, Rank};
use super::text_names::requirement;
use super::{arguments, expression, is_literal, is_number, is_string, sets};
use crate::format::Format;
use crate::tree::{Node, Style, Tree, words};

/// Kinds that define what their `name` field says.
const DEFINITION_ENDINGS: [&str; 8] =
    ["_definition", "_declaration", "_item", "_signature", "_spec", "_parameter", "_elem", "_alias"];
/// The keys that name a row in an array of objects.
const ROW_NAMES: [&str; 6] = ["name", "id", "key", "repo", "path", "Name"];
/// Calls that only check or report, and so never contradict each other.
const REPORTERS: [&str; 8] = ["assert", "check", "console", "error", "expect", "log", "print", "require"];
const TEST_GROUPS: [&str; 3] = ["describe", "suite", "context"];
const TESTS: [&str; 6] = ["it", "test", "specify", "bench", "t.Run", "Deno.test"];

pub fn identity(tree: &Tree, list: &Node, node: &Node) -> Identity {
    let names = Names { tree };
    let identity = match list.style {
        Style::Fixed => return names.part(node),
        Style::Chain => return names.link(list, node),
        Style::Definitions | Style::Statements => return names.statement(list, node).unwrap_or_default(),
        Style::Members => names.member(node).unwrap_or_else(|| Identity::named(names.plain(node))),
        Style::Parameters => return names.parameter(node),
        Style::Arguments if node.kind == "keyword_argument" => {
            names.by_field(node, "name").unwrap_or_default()
        }
        Style::Elements if matches!(node.kind, "keyed_element" | "pair") => {
            names.member(node).unwrap_or_default()
        }
        Style::Elements => return names.element(node),
        _ => return Identity::default(),
    };
    identity.loose()
}

struct Names<'a> {
    tree: &'a Tree<'a>,
}

impl Names<'_> {
    /// A node's text without quotes or white space, in which two ways to write one name are equal.
    fn plain(&self, node: &Node) -> String {
        let text = self.tree.text(node);
        if is_string(node) {
            return text.trim_matches(['"', '\'', '`']).to_owned();
        }
        text.chars().filter(|c| !c.is_whitespace() && !"\"'".contains(*c)).collect()
    }

    fn by_field(&self, node: &Node, field: &str) -> Option<Identity> {
        Some(Identity::named(self.plain(node.field(field)?)))
    }

    /// One of the parts of a statement or an expression.
    fn part(&self, node: &Node) -> Identity {
        let header =
            || node.children().take_while(|child| child.kind != ":").map(|child| self.plain(child)).collect();
        let name: String = match node.kind {
            "elif_clause" => ["initializer", "condition"]
                .iter()
                .filter_map(|field| node.field(field))
                .map(|part| self.plain(part))
                .collect(),
            "except_clause" => header(),
            "else_clause" | "finally_clause" | "async" | "static" | "readonly" | "unsafe" => node.kind.into(),
            "pub" | "visibility_modifier" => "pub".into(),
            "jsx_attribute" => node.first().map(|name| self.plain(name)).unwrap_or_default(),
            _ if matches!(node.field, "attribute" | "decorator") && node.kind != "identifier" => {
                self.plain(node)
            }
            _ => node.field.into(),
        };
        // Both sides may fill in a YAML key that was empty.
        let is_open = self.tree.format == Format::Yaml;
        if name.is_empty() { Identity::default() } else { Identity { is_open, ..Identity::named(name) } }
    }

    fn link(&self, chain: &Node, link: &Node) -> Identity {
        if chain.kind == "chain" {
            let method = link.children().nth(1).map(|name| self.plain(name)).unwrap_or_default();
            let subject = arguments(link).and_then(Node::first).filter(|first| is_string(first));
            return match subject.filter(|_| arguments(link).is_some_and(|list| list.items.len() > 1)) {
                Some(subject) => Identity::hinted(Some(format!("{method} {}", self.plain(subject)))),
                None => Identity::hinted((link.kind == "link").then_some(method)),
            };
        }
        // Two of these are two values: `name or "guest"`, `limit * 2`, `text + "!"`.
        let is_value = chain.kind != "|" && link.kind == "link" && link.last().is_some_and(is_literal);
        Identity {
            names: is_value.then(|| "literal".to_owned()).into_iter().collect(),
            ..Identity::default()
        }
    }

    fn parameter(&self, node: &Node) -> Identity {
        let name = node
            .field("name")
            .or(node.field("pattern"))
            .or(node.first().filter(|_| node.kind == "typed_parameter"));
        match self.plain(name.unwrap_or(node)) {
            name if name == "_" || (self.tree.format == Format::Go && node.field("name").is_none()) => {
                Identity::default()
            }
            name => Identity::named(name).open(),
        }
    }

    fn member(&self, node: &Node) -> Option<Identity> {
        let first = || node.first().map(|first| self.plain(first));
        let mut identity = match node.kind {
            "pair" | "block_mapping_pair" | "flow_pair" | "keyed_element" | "pair_pattern" => {
                return Some(Identity::named(first()?).open());
            }
            "table" => return Some(Identity::named(self.plain(node.children().nth(1)?)).open()),
            "table_array_element" => {
                let table = self.plain(node.children().nth(1)?);
                let name = node.list().and_then(|list| self.row_name(list));
                return Some(name.map(|name| Identity::named(format!("{table} {name}"))).unwrap_or_default());
            }
            "field_initializer" | "object_assignment_pattern" | "macro_rule" => Identity::named(first()?),
            "match_arm" => {
                let pattern = node.first()?;
                let alternatives = pattern.children().filter(|_| pattern.kind == "|");
                let names: Vec<String> =
                    alternatives.map(|part| self.plain(part).trim_start_matches('|').to_owned()).collect();
                let identity = Identity::named(self.plain(pattern));
                if names.is_empty() { identity } else { Identity { names, ..identity } }
            }
            "case_clause" | "switch_case" | "expression_case" | "type_case" | "communication_case" => {
                let labels = node
                    .children()
                    .skip(1)
                    .take_while(|child| child.kind != ":")
                    .filter(|child| child.kind != ",");
                let labels = labels.flat_map(|label| match label.style {
                    Style::Tuple => label.children().collect(),
                    _ => vec![label],
                });
                let labels: Vec<String> = labels.map(|label| self.plain(label)).collect();
                let key = labels.join(" ");
                let names = if node.kind == "case_clause" { vec![key.clone()] } else { labels };
                Identity { key: Some(key), names, ..Identity::default() }
            }
            "switch_default" | "default_case" => Identity::named("default"),
            "import_spec" | "aliased_import" | "import_specifier" | "export_specifier" | "use_as_clause" => {
                Identity { key: Some(self.plain(node)), names: self.imported(node), ..Identity::default() }
            }
            "variable_declarator" if node.field("name")?.kind != "identifier" => Identity::default(),
            "enum_variant" | "enum_assignment" | "variable_declarator" => self.by_field(node, "name")?,
            _ => self.definition(node)?,
        };
        if matches!(node.kind, "enum_variant" | "enum_assignment" | "const_spec") {
            identity.hint = node.field("value").and_then(|value| self.number(value));
        }
        Some(identity)
    }

    fn number(&self, value: &Node) -> Option<String> {
        let is_numeric =
            words(self.tree.text(value)).all(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        (is_numeric && !is_string(value)).then(|| format!("= {}", self.plain(value)))
    }

    /// The value of the `name` or `id` among these members.
    fn row_name(&self, members: &Node) -> Option<String> {
        let pairs = members.children().filter(|pair| pair.style == Style::Fixed && pair.items.len() == 3);
        let value = |name| pairs.clone().find(|pair| pair.first().is_some_and(|key| self.plain(key) == name));
        ROW_NAMES
            .into_iter()
            .find_map(value)?
            .last()
            .filter(|value| is_literal(value))
            .map(|value| self.plain(value))
    }

    fn element(&self, node: &Node) -> Identity {
        let value = sets::value(node);
        if is_string(value) || value.kind == "identifier" {
            let text = self.plain(value);
            // A command's flag goes with the value after it.
            if text.starts_with('-') {
                return Identity::hinted(Some(text.split('=').next().unwrap_or_default().to_owned()));
            }
            let has_version = text.contains(['=', '<', '>']) || self.tree.format == Format::Toml;
            return Identity::hinted(requirement(&text).filter(|_| has_version).or(Some(text))).loose();
        }
        let row = value.list().or_else(|| value.field("body")?.list());
        let label = || row?.first().filter(|first| is_string(first)).map(|first| self.plain(first));
        match row.and_then(|row| self.row_name(row)) {
            Some(name) => Identity { key: Some(name.clone()), ..Identity::hinted(Some(name)) }.loose(),
            None => Identity::hinted(label()),
        }
    }

    fn definition(&self, node: &Node) -> Option<Identity> {
        if !DEFINITION_ENDINGS.iter().any(|ending| node.kind.ends_with(ending)) {
            return None;
        }
        let mut name = self.plain(node.field("name")?);
        if let Some(receiver) = node.field("receiver").and_then(|receiver| receiver.list()?.first()) {
            let owner = receiver.field("type").unwrap_or(receiver);
            name = format!("{}.{name}", words(self.tree.text(owner)).next()?);
        }
        if let Some(accessor) = node.children().find(|child| matches!(child.kind, "get" | "set" | "static")) {
            name = format!("{} {name}", accessor.kind);
        }
        if name == "_" || (self.tree.format == Format::Go && name == "init") {
            return Some(Identity::default().loose());
        }
        let is_open =
            node.kind == "mod_item" || (node.kind == "class_definition" && name.starts_with("Test"));
        Some(Identity { is_open, ..Identity::named(name).loose() })
    }

    fn statement(&self, list: &Node, statement: &Node) -> Option<Identity> {
        let node = expression(statement.field("declaration").unwrap_or(statement));
        if statement.kind == "export_statement" && statement.children().any(|child| child.kind == "default") {
            return Some(Identity::named("export default").loose());
        }
        if rank::is_import(node) || node.kind == "export_statement" {
            let key = Some(format!("{} {}", node.kind, self.origin(node)));
            return Some(Identity { key, names: self.imported(node), ..Identity::default() }.open().loose());
        }
        match node.kind {
            "docstring" => Some(Identity::named("\"\"\"").open().loose()),
            "package_clause" => Some(Identity::named("package ").loose()),
            "impl_item" => {
                let header = [node.field("trait"), node.field("type")].into_iter().flatten();
                let key = header
                    .map(|part| self.plain(part))
                    .fold("impl".to_owned(), |key, part| key + " " + &part);
                let names = node.field("trait").map(|_| key.clone()).into_iter().collect();
                Some(Identity { key: Some(key), names, ..Identity::default() }.open().loose())
            }
            "assignment"
            | "assignment_expression"
            | "assignment_statement"
            | "short_var_declaration"
            | "let_declaration" => self.assignment(list, node),
            "lexical_declaration"
            | "variable_declaration"
            | "const_declaration"
            | "var_declaration"
            | "type_declaration" => Some(self.declaration(list, node)),
            "if_statement" | "if_expression" => {
                let last = node.field("consequence")?;
                let last = last.list().map_or(Some(last), Node::last)?;
                let has_start = node.field("initializer").is_some();
                let leaves = rank::of(self.tree, list, last) == Rank::Last && !has_start;
                Some(Identity::hinted(
                    leaves.then(|| format!("if {}", node.field("condition").map_or(0, |test| test.hash))),
                ))
            }
            _ => self.definition(node).or_else(|| self.call(node)),
        }
    }

    fn assignment(&self, list: &Node, node: &Node) -> Option<Identity> {
        let target = node.field("left").or(node.field("pattern"))?;
        let name = self.plain(target);
        let value = node.field("right").or(node.field("value"));
        let is_update = node.field("operator").is_some_and(|operator| operator.kind != "=")
            || value.is_some_and(|value| mentions(self.tree.text(value), self.tree.text(target)));
        if is_update || name == "_" {
            return None;
        }
        let is_local = list.style == Style::Statements;
        // A class's constants with numbers are an enum's members, or as good as.
        let is_constant = list.kind == "block" && !is_local && !name.contains(char::is_lowercase);
        Some(Identity {
            hint: value.filter(|_| is_constant).and_then(|value| self.number(value)),
            is_open: name == "__all__" || name == "module.exports",
            is_loose: !is_local,
            is_reassignment: is_local && node.kind != "short_var_declaration",
            ..Identity::named(name)
        })
    }

    /// `const`, `let`, `var` or `type`, with one name or several.
    fn declaration(&self, list: &Node, node: &Node) -> Identity {
        let mut names = Vec::new();
        for part in node.list().unwrap_or(node).children() {
            let patterns = part.children().filter(|child| child.field == "name");
            let patterns = patterns.chain(Some(part).filter(|part| part.kind == "identifier"));
            for pattern in patterns {
                pattern.walk(&mut |name| {
                    let is_name = matches!(
                        name.kind,
                        "identifier" | "type_identifier" | "shorthand_property_identifier_pattern"
                    );
                    names.extend(is_name.then(|| self.plain(name)).filter(|name| name != "_"));
                    name.field != "right"
                });
            }
        }
        let key = names.first().filter(|_| names.len() == 1).cloned();
        Identity { key, names, is_loose: list.style == Style::Definitions, ..Identity::default() }
    }

    /// A call that registers or sets something, such as `it("adds", …)`, `get("/", …)` or `sleep(5)`.
    fn call(&self, node: &Node) -> Option<Identity> {
        let list = arguments(node)?;
        let callee = self.tree.source[node.range.start..list.range.start].trim_end_matches('(');
        let first = list.first()?;
        let lower = callee.to_ascii_lowercase();
        let method = words(&lower).last()?;
        if !method.starts_with("set")
            && REPORTERS.iter().any(|word| words(&lower).any(|part| part.starts_with(word)))
        {
            return None;
        }
        if is_string(first) && list.items.len() > 1 {
            let name = format!("{callee}({}", self.plain(first));
            let is_group = TEST_GROUPS.contains(&callee);
            if is_group || TESTS.contains(&callee) {
                return Some(Identity { is_open: is_group, ..Identity::named(name).loose() });
            }
            return Some(Identity::hinted(Some(name)));
        }

        let is_value = |argument: &Node| {
            is_number(argument) || super::is_boolean(argument) || argument.kind == "keyword_argument"
        };
        let is_adder =
            ["add", "append", "push", "insert", "write"].iter().any(|verb| method.starts_with(verb));
        let is_setter = (method.starts_with("set") && list.items.len() == 1)
            || (list.children().all(is_value) && !is_adder);
        Some(Identity::hinted(is_setter.then(|| format!("{callee}("))))
    }

    /// The module that an import reads from.
    fn origin(&self, import: &Node) -> String {
        let path = import.field("argument").map(|argument| argument.field("path").unwrap_or(argument));
        let origin = import.field("module_name").or(import.field("source")).or(path).or(import.field("name"));
        let modifiers =
            import.children().filter(|child| matches!(child.kind, "type" | "pub" | "visibility_modifier"));
        modifiers.chain(origin).map(|part| self.plain(part)).collect()
    }

    /// The names that an import binds.
    fn imported(&self, import: &Node) -> Vec<String> {
        let mut names = Vec::new();
        let prefix = if import.kind == "export_statement" { "export " } else { "" };
        import.walk(&mut |node| {
            let name = match node.kind {
                _ if node.is_comment() || matches!(node.field, "module_name" | "source") => return false,
                "import_spec" | "interpreted_string_literal" => {
                    names.push(self.plain(node.field("path").unwrap_or(node)));
                    node.field("name").filter(|name| name.kind == "package_identifier")
                }
                _ if node.field == "path" => return false,
                _ if node.field("alias").is_some() => node.field("alias"),
                "identifier" | "dotted_name" => Some(node),
                _ => return true,
            };
            names.extend(
                name.map(|name| self.plain(name))
                    .filter(|name| name != "_")
                    .map(|name| format!("{prefix}{name}")),
            );
            false
        });
        names
    }
}

/// Whether `code` uses the variable or attribute `name`.
pub fn mentions(code: &str, name: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(name).any(|(at, _)| {
        !code[..at].ends_with(|c| is_part(c) || c == '.') && !code[at + name.len()..].starts_with(is_part)
    })
}
