//! Lets the program find the libraries that a release archive carries beside it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The older kind of search path also serves the libraries that those libraries need.
    println!("cargo::rustc-link-arg-bins=-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib/esmc");
}
