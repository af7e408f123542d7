//! The `quipu` command.

fn main() {
    quipu::cli::main()
}
