/* The shared library at the path ZYDIS, as the bytes from carried_zydis to carried_zydis_end. */
    .section .rodata
    .globl carried_zydis, carried_zydis_end
    .hidden carried_zydis, carried_zydis_end
carried_zydis:
    .incbin ZYDIS
carried_zydis_end:

    .section .note.GNU-stack, "", @progbits
