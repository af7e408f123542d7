//! The `quipu` command.

fn main() {
    quipu::run_command()
}
