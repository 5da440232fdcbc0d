//! Gets Brain's programs onto a host that has only a shell. They come from its image if that has this
//! version, and otherwise over the stream. They never come from the shared cache.

use super::Failure;
use super::link::Link;
use crate::PROGRAMS;
use brain_proto::{Code, Error, text};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

const NAMES: [&str; 3] = ["brained", "brain-mcp-shim", "brainctl"];
/// What `brained --version` prints.
const VERSION: &str = concat!("brained ", env!("CARGO_PKG_VERSION"));
const WAYS_OUT: &str = "Add this version of Brain to the image, as deploy/kubernetes/Dockerfile does, or name a \
    folder with its Linux programs as `programs` under [kubernetes].";

/// Its arguments are the folder and the version. Home waits for each answer, since `head` may read ahead.
const SCRIPT: &str = r#"set -e
mkdir -p "$1"; cd "$1"
if [ ! -e ready ]; then
  own=$(command -v brained || :); version=
  if [ -x "${own%/*}/brainctl" ] && [ -x "${own%/*}/brain-mcp-shim" ]; then version=$("$own" --version 2>&1 || :); fi
  if [ "$version" = "$2" ]; then
    ln -sf "$own" "${own%/*}/brainctl" "${own%/*}/brain-mcp-shim" .
  else
    echo "lacks $(uname -sm)/"$version
    while read -r name size && [ "$name" != end ]; do
      echo send; head -c "$size" >"$name.$$"; [ "$(wc -c <"$name.$$")" -eq "$size" ]
      chmod 755 "$name.$$"; mv -f "$name.$$" "$name"; echo stored
    done
    [ "$name" = end ]
    version=$(./brained --version 2>&1 || :)
    [ "$version" = "$2" ] || { echo "fails "$version; exit; }
  fi
  : >ready
fi
echo ready; exec ./brained attach"#;

pub fn command_line() -> [&'static str; 6] {
    ["/bin/sh", "-c", SCRIPT, "sh", PROGRAMS, VERSION]
}

/// Answers the script. Only an agent needs more than `brained`.
pub fn provide(link: &mut Link, folder: &Path, is_agent: bool) -> Result<(), Failure> {
    let mut in_image = String::new();
    loop {
        let line = link.read_line()?;
        let (word, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let refuse = |why: String, in_image: &str| {
            let image =
                if in_image.is_empty() { "does not have them".into() } else { format!("has `{in_image}`") };
            let message = format!("the pod needs the programs of {VERSION}: the image {image}, and {why}");
            Failure::Refused(Error::new(Code::VersionMismatch, message).hint(WAYS_OUT))
        };
        match word {
            "ready" => return Ok(()),
            "lacks" => {
                let (platform, version) = rest.split_once('/').unwrap_or((rest, ""));
                in_image = text::headline(version, 200);
                for name in &NAMES[..if is_agent { NAMES.len() } else { 1 }] {
                    let file =
                        open_for(&folder.join(name), platform).map_err(|why| refuse(why, &in_image))?;
                    send(link, name, file)?;
                }
                link.write_all(b"end\n")?;
            }
            "fails" => {
                let why =
                    format!("the one in {} says there: {}", folder.display(), text::headline(rest, 400));
                return Err(refuse(why, &in_image));
            }
            _ => return Err(Failure::Broken(format!("the pod said {:?}", text::clip(&line, 200)))),
        }
    }
}

fn open_for(path: &Path, platform: &str) -> Result<File, String> {
    let unreadable = |error: io::Error| format!("{} cannot be read: {error}", path.display());
    let mut header = [0; 20];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).map_err(unreadable)?;
    let own = platform_of(&header);
    if own != Some(platform) {
        let (own, platform) = (own.unwrap_or("another system"), text::headline(platform, 80));
        return Err(format!("{} is for {own}, while the pod is {platform}", path.display()));
    }
    File::open(path).map_err(unreadable)
}

/// What `uname -sm` prints where a program with this header runs.
fn platform_of(header: &[u8; 20]) -> Option<&'static str> {
    match (header.starts_with(b"\x7fELF"), u16::from_le_bytes([header[18], header[19]])) {
        (true, 62) => Some("Linux x86_64"),
        (true, 183) => Some("Linux aarch64"),
        (true, 243) => Some("Linux riscv64"),
        _ => None,
    }
}

fn send(link: &mut Link, name: &str, mut file: File) -> io::Result<()> {
    link.write_all(format!("{name} {}\n", file.metadata()?.len()).as_bytes())?;
    link.read_line()?;
    io::copy(&mut io::BufReader::with_capacity(256 << 10, &mut file), link)?;
    link.read_line().map(drop)
}

#[test]
fn a_program_for_another_platform_is_refused_by_name() {
    let mut program = tempfile::NamedTempFile::new().unwrap();
    program.write_all(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\xb7\0").unwrap();
    assert!(open_for(program.path(), "Linux aarch64").is_ok());
    let why = open_for(program.path(), "Linux x86_64").unwrap_err();
    assert!(why.ends_with("is for Linux aarch64, while the pod is Linux x86_64"), "{why}");
    assert_eq!(platform_of(b"\xcf\xfa\xed\xfe\x0c\0\0\x01\0\0\0\0\x02\0\0\0\0\0\0\0"), None);
}
