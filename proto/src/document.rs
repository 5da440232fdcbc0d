//! Reads JSON, YAML and TOML files that people write, tolerating comments, BOMs and any line ending.

use crate::{Code, Error, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 8 << 20;
/// Fields that only an agent or a person reads, so that a list does no harm as JSON text.
const PROSE_FIELDS: [&str; 5] = ["task", "objective", "description", "role", "instructions"];
/// A parsed value takes hundreds of bytes, so their number needs a limit of its own.
const MAX_SEPARATORS: usize = 300_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Yaml,
    Toml,
}

impl Format {
    /// Chooses by the file's extension, or by its contents if the extension is unknown.
    pub fn of(path: &Path, text: &str) -> Format {
        let extension = path.extension().map(|name| name.to_string_lossy().to_lowercase());
        match extension.as_deref() {
            Some("json" | "jsonc" | "json5") => Format::Json,
            Some("yaml" | "yml") => Format::Yaml,
            Some("toml") => Format::Toml,
            _ if text.trim_start().starts_with(['{', '/']) => Format::Json,
            _ if text.parse::<toml::Table>().is_ok() => Format::Toml,
            _ => Format::Yaml,
        }
    }

    /// Parses text; a syntax error names its line. An empty document is an empty object.
    pub fn parse(self, text: &str) -> Result<Value> {
        let parsed: std::result::Result<Value, String> = match self {
            Format::Json => {
                let text = crate::lenient_json::replace_lone_surrogates(text);
                jsonc_parser::parse_to_serde_value(&text, &Default::default()).map_err(|e| e.to_string())
            }
            Format::Yaml => serde_saphyr::from_str(text).map_err(|error| error.to_string()),
            Format::Toml => toml::from_str(text).map_err(|error| error.to_string()),
        };
        match parsed {
            Ok(Value::Null) => Ok(Value::Object(Default::default())),
            Ok(value) => Ok(value),
            Err(cause) => {
                Err(Error::invalid(crate::text::clip(cause.trim_end(), 800))
                    .hint("Fix that line and try again."))
            }
        }
    }
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Line endings become `\n`.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, malformed) = likely_encoding(bytes).decode(bytes);
    if malformed {
        let line = 1 + text.chars().take_while(|c| *c != '\u{fffd}').filter(|c| *c == '\n').count();
        let problem = format!("line {line} is not valid {}", encoding.name());
        return Err(Error::invalid(problem).hint("Save the file as UTF-8."));
    }
    Ok(unix_line_endings(&text))
}

/// A byte-order mark overrides this guess. Without one, ASCII in UTF-16 shows as a zero byte.
fn likely_encoding(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    match bytes {
        [1..=255, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=255, ..] => encoding_rs::UTF_16BE,
        _ => encoding_rs::UTF_8,
    }
}

/// Like [`decode`], for a program's output: invalid bytes become U+FFFD instead of an error.
pub fn decode_lossy(bytes: &[u8]) -> String {
    unix_line_endings(&encoding_rs::UTF_8.decode(bytes).0)
}

fn unix_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A text file's contents, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_bytes(path)?.map(|bytes| decode(&bytes).map_err(|error| in_file(path, error))).transpose()
}

/// The text of a file that the user named with `flag`.
pub fn read_named(path: &Path, flag: &str) -> Result<String> {
    read_text(path)?.ok_or_else(|| {
        Error::invalid(format!("there is no file {}", path.display()))
            .hint(format!("Check the path given to {flag}."))
    })
}

/// Like [`read_text`], for a file that a program wrote: invalid bytes become U+FFFD, and nothing else changes.
pub fn read_text_lossy(path: &Path) -> Result<Option<String>> {
    Ok(read_bytes(path)?.map(|bytes| likely_encoding(&bytes).decode(&bytes).0.into_owned()))
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::invalid(format!("cannot read {}: {error}", path.display()))),
        Ok(size) if size as u64 > MAX_BYTES => {
            let message = format!("{} is larger than {} MiB", path.display(), MAX_BYTES >> 20);
            Err(Error::new(Code::TooLarge, message).hint("Check that it is the file you meant."))
        }
        Ok(_) => Ok(Some(bytes)),
    }
}

/// A file's contents as data, or `None` if there is no such file.
pub fn read_value(path: &Path) -> Result<Option<Value>> {
    read_text(path)?.map(|text| parse_file(path, &text)).transpose()
}

/// The data in `text`, which was read from `path`.
pub fn parse_file(path: &Path, text: &str) -> Result<Value> {
    // In all three formats, each further value needs one of these.
    if text.bytes().filter(|byte| b"{[,=.\n".contains(byte)).count() > MAX_SEPARATORS {
        let message = format!("{} has more than {MAX_SEPARATORS} lines and separators", path.display());
        return Err(Error::new(Code::TooLarge, message).hint("Check that it is the file you meant."));
    }
    Format::of(path, text).parse(text).map_err(|error| in_file(path, error))
}

/// Deserializes settings that were read from `path`. Keys may use any case or separator style. An
/// unknown key is an error, so that a typo is not silently ignored.
pub fn settings<T: DeserializeOwned + JsonSchema>(path: &Path, mut value: Value) -> Result<T> {
    let schema = Value::Object(crate::schema::plain(T::json_schema));
    normalise_keys(&mut value, &schema, "")
        .and_then(|()| crate::coerce::from_value(value))
        .map_err(|error| in_file(path, error))
}

fn normalise_keys(value: &mut Value, schema: &Value, place: &str) -> Result<()> {
    let squash = |key: &str| key.trim().replace(['_', '-', ' '], "").to_lowercase();
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                normalise_keys(
                    item,
                    &schema["items"],
                    &format!("{}[{index}].", place.trim_end_matches('.')),
                )?;
            }
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                let is_open = schema["additionalProperties"].is_object();
                let properties = if is_open { None } else { schema["properties"].as_object() };
                let (name, field_schema) = match properties {
                    // JSON files use keys such as `$schema`, `_comment` and `//` as comments.
                    Some(_) if key.starts_with(['$', '_', '/', '#']) => continue,
                    Some(known) => {
                        known.iter().find(|(name, _)| squash(name) == squash(&key)).ok_or_else(|| {
                            let names = || known.keys().map(String::as_str);
                            let hint = match crate::text::closest(&key, names()) {
                                Some(near) => format!("Did you mean `{near}`?"),
                                None => format!("The fields are: {}.", crate::text::list(names(), 40)),
                            };
                            let key = crate::text::clip(&key, 100);
                            Error::invalid(format!("unknown field `{place}{key}`")).hint(hint)
                        })?
                    }
                    None => (&key, &schema["additionalProperties"]),
                };
                if field.is_array()
                    && field_schema["type"] == "string"
                    && !PROSE_FIELDS.contains(&name.as_str())
                {
                    return Err(Error::invalid(format!("`{place}{name}` is a list")).hint(
                        "Write it as one string. A command is a line of shell, such as \"sh run.sh\".",
                    ));
                }
                normalise_keys(&mut field, field_schema, &format!("{place}{name}."))?;
                if fields.insert(name.clone(), field).is_some() {
                    return Err(Error::invalid(format!("`{place}{name}` is given twice")).hint("Keep one."));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Prefixes an error about a file's contents with the file's path.
pub fn in_file(path: &Path, error: Error) -> Error {
    Error { message: format!("{}: {}", path.display(), error.message), ..error }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    struct Sample {
        max_tries: u32,
    }

    #[test]
    fn encodings_and_line_ends_read_alike() {
        let text = "a: 你好\r\nb: 2\r\n";
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<u8> = utf16.chunks(2).flat_map(|unit| [unit[1], unit[0]]).collect();
        for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16, &big_endian] {
            assert_eq!(decode(bytes).unwrap(), "a: 你好\nb: 2\n");
        }
        assert_eq!(decode(b"ok\ncaf\xE9").unwrap_err().message, "line 2 is not valid UTF-8");
        assert_eq!(decode(&utf16[..5]).unwrap_err().message, "line 1 is not valid UTF-16LE");
        for without_mark in [&utf16[2..], &big_endian[2..]] {
            assert_eq!(decode(without_mark).unwrap(), decode(&utf16).unwrap());
        }
        assert_eq!(decode_lossy(b"ok\r\ncaf\xE9"), "ok\ncaf\u{fffd}");
    }

    #[test]
    fn json_may_have_comments_and_trailing_commas() {
        assert_eq!(Format::Json.parse("{ // why\n \"a\": [1,], }").unwrap(), json!({ "a": [1] }));
        assert!(Format::Json.parse("{\n\"a\": ]").unwrap_err().message.contains("line 2"));
    }

    #[test]
    fn keys_match_in_any_style_and_a_misspelt_one_is_named() {
        let read = |value| settings::<Sample>(Path::new("p.json"), value);
        assert_eq!(read(json!({ "MaxTries": "2", "$schema": "x" })).unwrap(), Sample { max_tries: 2 });
        let error = read(json!({ "max_trys": 2 })).unwrap_err();
        assert_eq!(error.to_string(), "p.json: unknown field `max_trys`. Did you mean `max_tries`?");
        assert!(read(json!({ "x".repeat(5000): 2 })).unwrap_err().message.len() < 200);
    }
}
