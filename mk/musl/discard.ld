/* Nothing in the static binary unwinds a stack, and the tables for that are a thirteenth of its size. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
