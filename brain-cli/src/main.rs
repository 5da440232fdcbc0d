fn main() -> std::process::ExitCode {
    brain_cli::main()
}
