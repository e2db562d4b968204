//! Whether this CPU has the instructions that some kernels were compiled for.

use std::ffi::CStr;

/// A message about the first of these instruction sets that this CPU lacks.
pub fn lack(features: &CStr) -> Option<&'static CStr> {
    let lacking = features.to_bytes().split(|&byte| byte == b' ').filter(|name| !name.is_empty()).find_map(message)?;
    Some(CStr::from_bytes_until_nul(lacking.as_bytes()).unwrap_or_default())
}

fn message(feature: &[u8]) -> Option<&'static str> {
    macro_rules! detect {
        ($($name:tt)*) => {$(
            #[cfg(target_arch = "x86_64")]
            if feature == $name.as_bytes() {
                return (!is_x86_feature_detected!($name)).then_some(concat!(
                    "this CPU lacks the ", $name, " instructions that the model was compiled for; ",
                    "build it with an earlier level, or several, in `--cpu`\0"
                ));
            }
        )*};
    }
    detect! {
        "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "avx" "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe"
        "avx512f" "avx512cd" "avx512bw" "avx512dq" "avx512vl"
    }
    (!feature.is_empty()).then_some("the model was compiled for instructions that its runtime cannot detect\0")
}
