//! Prints the hash after the given number of steps.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let steps = std::env::args().nth(1).ok_or("give a number of steps")?.parse()?;
    println!("{:016x}", cairn_portable::hash_after(steps));
    Ok(())
}
