/// The system's allocator keeps what each thread has freed for that thread, and a plan passes through several.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dagboard::main()
}
