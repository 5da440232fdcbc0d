//! The benchmarks of docs/performance.md. Each works in a scratch home and prints a Markdown table.

mod calls;
mod coding;
mod figures;
mod folders;
mod growth;
#[cfg(target_os = "linux")]
mod kubernetes;
mod memory;
mod progress;
mod queue;
mod recall;
mod runs;
mod servers;
mod soak;
mod socket;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// Tool calls over MCP, beside brain-mcp's.
    Calls {
        /// The command that starts brain-mcp, with absolute paths.
        #[arg(long)]
        peer: Option<String>,
    },
    /// Whole runs of instant scripted agents, beside Sigbound's.
    Runs {
        /// Sigbound's program.
        #[arg(long)]
        peer: Option<String>,
        #[arg(long, default_value_t = 2000)]
        files: usize,
        #[arg(long, num_args = 1.., default_values_t = [4, 16, 64])]
        agents: Vec<usize>,
        #[arg(long, default_value_t = 3)]
        repeats: usize,
    },
    /// A backlog through the queue, against the same tasks as runs that land one at a time.
    Queue {
        #[arg(long, default_value_t = 50)]
        tasks: usize,
        #[arg(long, default_value_t = 8)]
        at_once: usize,
        /// How many tasks fail the check until their agent repairs them.
        #[arg(long, num_args = 1.., default_values_t = [0, 5])]
        bad: Vec<usize>,
        /// Leave out the comparison, which takes most of the time.
        #[arg(long)]
        queue_only: bool,
    },
    /// Whole runs beside a large `node_modules`, against one `cp -a` of it.
    Folders {
        #[arg(long, default_value_t = 30_000)]
        files: usize,
        #[arg(long, default_value_t = 3)]
        repeats: usize,
    },
    /// What a pod adds to an agent's time, and the cost of many pods at once. It needs root and `.ci/install-cluster`.
    #[cfg(target_os = "linux")]
    Kubernetes {
        #[arg(long, default_value_t = 2000)]
        files: usize,
        #[arg(long, default_value_t = 5)]
        repeats: usize,
        #[arg(long, default_value_t = 30)]
        pods: usize,
    },
    /// Many connections to the socket, and the time to wake a reader.
    Socket,
    /// The daemon's cost per progress note, in runs of different sizes.
    Progress {
        #[arg(long, num_args = 1.., default_values_t = [10, 1000])]
        agents: Vec<usize>,
        #[arg(long, default_value_t = 20)]
        seconds: u64,
    },
    /// The same calls on a database, and on one ten times its size.
    Growth,
    /// How much of the evidence `recall` finds, beside plain BM25.
    Recall {
        /// Folders with memories.jsonl and queries.jsonl; docs/memory.md has their format.
        #[arg(required = true)]
        data: Vec<std::path::PathBuf>,
        /// Also report these conversations, and the rest, apart.
        #[arg(long, value_delimiter = ',')]
        held_out: Vec<String>,
    },
    /// How well `recall` finds a related coding conversation, and how often injection is noise.
    Coding {
        /// SWE-ContextBench's folder; docs/memory.md says what it must hold.
        data: std::path::PathBuf,
        /// Include the held-out half of the issues.
        #[arg(long)]
        all: bool,
        /// Other unrelated prompts, one to a line.
        #[arg(long)]
        unrelated: Option<std::path::PathBuf>,
    },
    /// The time of `recall` among 10,000 and 100,000 memories, and what the daemon then idles at.
    Memory,
    /// Runs and 50 agents for a long time.
    Soak {
        #[arg(long, default_value_t = 20)]
        minutes: u64,
    },
}

fn main() {
    brain_tests::allow_many_descriptors();
    match Benchmark::parse() {
        Benchmark::Calls { peer } => calls::measure(peer.as_deref()),
        Benchmark::Runs { peer, files, agents, repeats } => {
            runs::measure(peer.as_deref(), files, &agents, repeats)
        }
        Benchmark::Folders { files, repeats } => folders::measure(files, repeats),
        Benchmark::Queue { tasks, at_once, bad, queue_only } => {
            queue::measure(tasks, at_once, &bad, queue_only)
        }
        #[cfg(target_os = "linux")]
        Benchmark::Kubernetes { files, repeats, pods } => kubernetes::measure(files, repeats, pods),
        Benchmark::Socket => socket::measure(),
        Benchmark::Progress { agents, seconds } => {
            progress::measure(&agents, std::time::Duration::from_secs(seconds))
        }
        Benchmark::Growth => growth::measure(),
        Benchmark::Recall { data, held_out } => recall::measure(&data, &held_out),
        Benchmark::Coding { data, all, unrelated } => coding::measure(&data, all, unrelated.as_deref()),
        Benchmark::Memory => memory::measure(),
        Benchmark::Soak { minutes } => soak::measure(minutes),
    }
}
