fn main() -> std::process::ExitCode {
    brain_mcp_shim::main()
}
