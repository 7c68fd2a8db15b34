#pragma once

/// Marks what the shared library exports: a public class or function that is defined in it, or one
/// that a public template calls. All else is hidden.
#define RONDO_API __attribute__((visibility("default")))
