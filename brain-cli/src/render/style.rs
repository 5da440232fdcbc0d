//! The few styles that Brain uses.

use anstyle::{AnsiColor, Style};

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub fn good(text: &str) -> String {
    paint(AnsiColor::Green.on_default().bold(), text)
}

pub fn bad(text: &str) -> String {
    paint(AnsiColor::Red.on_default().bold(), text)
}

pub fn warning(text: &str) -> String {
    paint(AnsiColor::Yellow.on_default(), text)
}

pub fn strong(text: &str) -> String {
    paint(Style::new().bold(), text)
}

pub fn faint(text: &str) -> String {
    paint(Style::new().dimmed(), text)
}
