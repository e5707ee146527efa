/* The finished blob, as data in the controller. */
    .section .rodata
    .balign 64
    .globl x86_64_blob, x86_64_blob_size
x86_64_blob:
    .incbin BLOB
1:  .balign 4
x86_64_blob_size:
    .long 1b - x86_64_blob

    .section .note.GNU-stack, "", @progbits
