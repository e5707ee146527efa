/* The engine for a target behind a gdb stub. */
#include "engine/engine.h"

const struct engine_ops remote_engine = { .name = "breakpoint" };
