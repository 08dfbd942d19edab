! SPDX-License-Identifier: GPL-2.0-or-later
! libcounters' regions for Fortran 2008. A compiled module serves only the compiler that made it,
! so compile this file with your program, and link with -lcounters.
!
! Trailing blanks are no part of a name. Each call that can fail has an optional status, which is 0
! or -1. Without it, a failure is told on standard error, and the program goes on.
module counters
    use, intrinsic :: iso_c_binding, only: c_associated, c_char, c_int, c_loc, c_null_char, &
                                           c_null_ptr, c_ptr
    use, intrinsic :: iso_fortran_env, only: error_unit
    implicit none
    private
    public :: counters_regions, counters_regions_open, counters_regions_close
    public :: counters_region_begin, counters_region_end

    integer, parameter :: error_size = 512 ! of struct counters_error
    integer, parameter :: longest_name = 127
    integer, parameter :: most_complaints = 10 ! a call in a loop would fill the job's output

    ! Threads share one. Until it is open, begin and end do nothing.
    type :: counters_regions
        private
        type(c_ptr) :: handle = c_null_ptr
        integer :: complaints = 0
    end type

    interface
        type(c_ptr) function c_open(names, error) bind(c, name='counters_regions_open')
            import :: c_char, c_ptr
            type(c_ptr), value :: names
            character(kind=c_char), intent(inout) :: error(*)
        end function

        integer(c_int) function c_begin(regions, name) bind(c, name='counters_region_begin')
            import :: c_char, c_int, c_ptr
            type(c_ptr), value :: regions
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_end(regions, name) bind(c, name='counters_region_end')
            import :: c_char, c_int, c_ptr
            type(c_ptr), value :: regions
            character(kind=c_char), intent(in) :: name(*)
        end function

        subroutine c_close(regions) bind(c, name='counters_regions_close')
            import :: c_ptr
            type(c_ptr), value :: regions
        end subroutine
    end interface

contains

    ! Without names, the group is the one that "jobmeter run" has chosen.
    subroutine counters_regions_open(regions, names, status)
        type(counters_regions), intent(out) :: regions
        character(*), intent(in), optional :: names
        integer, intent(out), optional :: status
        character(kind=c_char), allocatable, target :: text(:)
        character(len=error_size, kind=c_char) :: error

        error = c_null_char
        if (present(names)) then
            allocate (text(len_trim(names) + 1))
            text(:) = transfer(trim(names)//c_null_char, c_null_char, size(text))
            regions%handle = c_open(c_loc(text), error)
        else
            regions%handle = c_open(c_null_ptr, error)
        end if
        if (present(status)) then
            status = merge(0, -1, c_associated(regions%handle))
        else if (.not. c_associated(regions%handle)) then
            call complain(regions, 'no region is measured: '//error(:index(error, c_null_char) - 1))
        end if
    end subroutine

    ! "recursive" keeps these procedures' variables on each thread's own stack.
    recursive subroutine counters_region_begin(regions, name, status)
        type(counters_regions), intent(inout) :: regions
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        integer :: outcome

        outcome = c_begin(regions%handle, c_name(name))
        if (present(status)) then
            status = outcome
        else if (outcome /= 0) then
            call complain(regions, 'region "'//trim(name)//'" cannot begin: it has not ended, '// &
                          'or its name is empty, too long or one too many')
        end if
    end subroutine

    recursive subroutine counters_region_end(regions, name, status)
        type(counters_regions), intent(inout) :: regions
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        integer :: outcome

        outcome = c_end(regions%handle, c_name(name))
        if (present(status)) then
            status = outcome
        else if (outcome /= 0) then
            call complain(regions, 'region "'//trim(name)//'" ends, but this thread has not '// &
                          'begun it; check its spelling and letter case')
        end if
    end subroutine

    ! This reports the regions to "jobmeter run".
    subroutine counters_regions_close(regions)
        type(counters_regions), intent(inout) :: regions

        call c_close(regions%handle)
        regions%handle = c_null_ptr
    end subroutine

    ! A name that is too long stays so, and the library refuses it.
    recursive function c_name(name)
        character(*), intent(in) :: name
        character(len=longest_name + 2, kind=c_char) :: c_name
        integer :: length

        length = min(len_trim(name), longest_name + 1)
        c_name = name(:length)
        c_name(length + 1:length + 1) = c_null_char
    end function

    ! Threads may race for the count, and then only print a few lines more.
    recursive subroutine complain(regions, message)
        type(counters_regions), intent(inout) :: regions
        character(*), intent(in) :: message

        if (regions%complaints >= most_complaints) return
        regions%complaints = regions%complaints + 1
        write (error_unit, '(2a)') 'libcounters: ', message
    end subroutine
end module
