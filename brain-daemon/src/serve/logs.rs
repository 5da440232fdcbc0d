//! The daemon's log, rotated by size so that it never takes more than a few megabytes.

use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Result, env};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const MAX_BYTES: u64 = 4 << 20;
const OLDER_FILES: u32 = 3;

pub fn start(path: &Path, echo: bool) -> Result<()> {
    create_private_dir(path.parent().unwrap_or(path))?;
    let log = RotatingLog::open(path, MAX_BYTES, echo).context(format_args!("open {}", path.display()))?;
    let level = env::var("BRAIN_LOG").and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::INFO);
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(log))
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct RotatingLog {
    path: PathBuf,
    file: File,
    size: u64,
    max_bytes: u64,
    echo: bool,
}

impl RotatingLog {
    fn open(path: &Path, max_bytes: u64, echo: bool) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        Ok(RotatingLog { path: path.to_owned(), size: file.metadata()?.len(), file, max_bytes, echo })
    }

    fn rotate(&mut self) -> io::Result<()> {
        let older = |number: u32| self.path.with_added_extension(number.to_string());
        for number in (1..OLDER_FILES).rev() {
            let _ = fs::rename(older(number), older(number + 1));
        }
        let _ = fs::rename(&self.path, older(1));
        *self = RotatingLog::open(&self.path, self.max_bytes, self.echo)?;
        Ok(())
    }
}

impl Write for RotatingLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.echo {
            let _ = io::stderr().write_all(line);
        }
        if self.size + line.len() as u64 > self.max_bytes {
            self.rotate()?;
        }
        self.size += line.len() as u64;
        self.file.write_all(line).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_keeps_its_newest_lines_in_a_bounded_number_of_files() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("brained.log");
        let mut log = RotatingLog::open(&path, 10, false).unwrap();
        (0..20).for_each(|number| log.write_all(format!("line {number:02}\n").as_bytes()).unwrap());
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 4);
        assert_eq!(fs::read_to_string(&path).unwrap(), "line 19\n");
        assert_eq!(fs::read_to_string(scratch.path().join("brained.log.3")).unwrap(), "line 16\n");
    }
}
