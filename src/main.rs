fn main() -> std::process::ExitCode {
    dagboard::main()
}
