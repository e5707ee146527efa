/* One position-independent run of code and constants. The assembly must be linked first. */
SECTIONS
{
    .blob 0 : {
        KEEP(*(.index))
        *(.text .text.*)
        framed_end = .;
        *(.rodata .rodata.*)
    }
    .state : { *(.data .data.* .bss .bss.* COMMON .got .got.*) }
    /DISCARD/ : { *(.note.* .comment .eh_frame*) }
}
ASSERT(SIZEOF(.state) == 0, "the gate can have no variables and no table of addresses")
ASSERT(SIZEOF(.blob) <= 32768, "the gate has outgrown its place in the target")
