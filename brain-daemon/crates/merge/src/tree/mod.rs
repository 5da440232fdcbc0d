//! One shape of syntax tree for every format, made for merging.
//!
//! It differs from a parser's tree in that a list holds only its items, without its brackets, and an
//! item owns its comments, decorators and separator. Only white space lies between two items.

mod code;
mod entries;
mod lists;
mod parse;
mod prose;

use crate::Reason;
use crate::format::Format;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// The deepest nesting that is merged. It bounds every recursion.
pub const MAX_DEPTH: usize = 200;

/// The most tokens, words and other nodes in a version. It bounds the memory that a merge takes.
const MAX_NODES: usize = 250_000;

/// What a node's children are to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    Leaf,
    /// Each has a role of its own, as the parts of an `if` do.
    Fixed,
    /// The top level of a file, class or module.
    Definitions,
    /// The statements of a function.
    Statements,
    /// Fields, keys, imported names or match arms.
    Members,
    /// The values of an array.
    Elements,
    Parameters,
    Arguments,
    Tuple,
    /// A first operand and links such as `.call()` or `|| other`.
    Chain,
    /// Lines, paragraphs or sections of text.
    Lines,
    Words,
}

impl Style {
    /// Whether an item's index is part of its meaning.
    pub fn is_positional(self) -> bool {
        matches!(self, Style::Parameters | Style::Arguments | Style::Tuple)
    }

    pub fn is_block(self) -> bool {
        matches!(self, Style::Definitions | Style::Statements)
    }
}

#[derive(Debug, Clone)]
pub struct Node {
    /// The grammar's name for it. A list has the kind of the node that holds its brackets.
    pub kind: &'static str,
    /// Its role in its parent, or empty.
    pub field: &'static str,
    /// For a list between brackets, everything between them.
    pub range: Range<usize>,
    pub style: Style,
    /// Whether its items need commas between them.
    pub has_commas: bool,
    pub items: Vec<Item>,
    /// Equal for nodes that differ only in white space, separators and quotes.
    pub hash: u64,
}

#[derive(Debug, Clone)]
pub struct Item {
    /// The comments, decorators and attributes above it, as a list.
    pub above: Option<Box<Node>>,
    pub node: Node,
    /// From the end of `node` to the end of its `,` or `;`.
    pub separator: Option<Range<usize>>,
    /// The comment at the end of its line.
    pub remark: Option<Box<Node>>,
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Node {
    fn leaf(kind: &'static str, range: Range<usize>, source: &str) -> Node {
        let text = &source[range.clone()];
        // A formatter may change a string's quotes.
        let inside = ["\"", "'"].iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
        let inside = inside.filter(|inside| kind.contains("string") && !inside.contains(['"', '\'', '\\']));
        let hash = hash_of((inside.is_some(), inside.unwrap_or(text)));
        Node { kind, field: "", range, style: Style::Leaf, has_commas: false, items: Vec::new(), hash }
    }

    fn new(kind: &'static str, style: Style, range: Range<usize>, mut items: Vec<Item>) -> Node {
        items.shrink_to_fit();
        let hash = hash_of((kind, items.iter().map(Item::hash).collect::<Vec<_>>()));
        Node { kind, field: "", range, style, has_commas: false, items, hash }
    }

    /// A node that spans exactly its children, of which there must be one at least.
    fn around(kind: &'static str, style: Style, children: Vec<Node>) -> Node {
        let range = children[0].range.start..children[children.len() - 1].range.end;
        Node::new(kind, style, range, children.into_iter().map(Item::from).collect())
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Node> + Clone {
        self.items.iter().map(|item| &item.node)
    }

    pub fn first(&self) -> Option<&Node> {
        self.children().next()
    }

    pub fn last(&self) -> Option<&Node> {
        self.children().next_back()
    }

    pub fn field(&self, name: &str) -> Option<&Node> {
        self.children().find(|child| child.field == name)
    }

    pub fn is_list(&self) -> bool {
        !matches!(self.style, Style::Leaf | Style::Fixed)
    }

    /// The list that this node is, or has between its brackets.
    pub fn list(&self) -> Option<&Node> {
        if self.is_list() {
            Some(self)
        } else {
            self.children().find(|child| child.is_list() && child.kind == self.kind)
        }
    }

    pub fn is_comment(&self) -> bool {
        self.kind.ends_with("comment")
    }

    /// Calls `visit` on this node and, wherever it returns true, on the nodes inside.
    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n Node) -> bool) {
        if visit(self) {
            for item in &self.items {
                item.above.iter().for_each(|above| above.walk(visit));
                item.node.walk(visit);
                item.remark.iter().for_each(|remark| remark.walk(visit));
            }
        }
    }
}

impl From<Node> for Item {
    fn from(node: Node) -> Item {
        Item { above: None, node, separator: None, remark: None }
    }
}

impl Item {
    pub fn start(&self) -> usize {
        self.above.as_ref().map_or(self.node.range.start, |above| above.range.start)
    }

    /// The end of the node and its separator.
    pub fn code_end(&self) -> usize {
        self.separator.as_ref().map_or(self.node.range.end, |separator| separator.end)
    }

    pub fn end(&self) -> usize {
        self.remark.as_ref().map_or(self.code_end(), |remark| remark.range.end)
    }

    pub fn hash(&self) -> u64 {
        match [&self.above, &self.remark].map(|part| part.as_ref().map(|node| node.hash)) {
            [None, None] => self.node.hash,
            parts => hash_of((parts, self.node.hash)),
        }
    }
}

/// One version of a file.
pub struct Tree<'a> {
    pub format: Format,
    pub source: &'a str,
    pub root: Node,
    /// The strings of several lines, in order. Their indentation is part of their value.
    verbatim: Vec<Range<usize>>,
    line_starts: Vec<usize>,
}

impl<'a> Tree<'a> {
    pub fn parse(format: Format, source: &'a str) -> Result<Tree<'a>, Reason> {
        let root = match format {
            Format::Prose => prose::document("document", source, 0..source.len()),
            Format::Entries(entries) => entries::file(entries, source)?,
            _ => code::file(format, source, parse::parse(format, source)?),
        };
        let mut verbatim = Vec::new();
        let mut nodes = 0;
        root.walk(&mut |node| {
            nodes += 1;
            if node.style == Style::Leaf
                && format != Format::Yaml
                && source[node.range.clone()].contains('\n')
            {
                verbatim.push(node.range.clone());
            }
            true
        });
        if nodes > MAX_NODES {
            return Err(Reason::TooLarge);
        }
        let line_starts = [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Tree { format, source, root, verbatim, line_starts })
    }

    pub fn text(&self, node: &Node) -> &'a str {
        &self.source[node.range.clone()]
    }

    pub fn is_verbatim(&self, at: usize) -> bool {
        let next = self.verbatim.partition_point(|range| range.end <= at);
        self.verbatim.get(next).is_some_and(|range| range.start < at)
    }

    /// What comes before `at` on its line.
    pub fn line_before(&self, at: usize) -> &'a str {
        &self.source[self.line_starts[self.line_starts.partition_point(|start| *start <= at) - 1]..at]
    }

    pub fn starts_line(&self, at: usize) -> bool {
        starts_line(self.source, at)
    }
}

pub const BLANKS: [char; 2] = [' ', '\t'];

pub fn starts_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches(BLANKS);
    before.is_empty() || before.ends_with('\n')
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

/// The names, numbers and words of a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// `range` without the white space at its ends.
fn trimmed(source: &str, range: Range<usize>) -> Range<usize> {
    let text = source[range.clone()].trim_ascii_end();
    let end = range.start + text.len();
    end - text.trim_ascii_start().len()..end
}
