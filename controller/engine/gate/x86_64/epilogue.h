/* What code without unwind tables proves about its own frame. See struct cpu. */
#ifndef ENGINE_GATE_X86_64_EPILOGUE_H
#define ENGINE_GATE_X86_64_EPILOGUE_H

#include "symbols/unwind.h"

bool epilogue_read(const struct memory *code, uint64_t address, uint64_t stack_pointer,
                   struct frame_shape *shape);
bool epilogue_follows_call(const struct memory *code, uint64_t address);

#endif
