! SPDX-License-Identifier: GPL-2.0-or-later
! Two threads enter "solve" 20 times each, and end it by the name that is the first argument.
! A second argument is the group.
program marked
    use counters
    implicit none
    type(counters_regions) :: regions
    character(200) :: ending, group
    integer :: i, empty, long, unknown

    call get_command_argument(1, ending)
    call get_command_argument(2, group)
    if (group == '') then
        call counters_regions_open(regions)
    else
        call counters_regions_open(regions, group)
    end if
    !$omp parallel num_threads(2) private(i)
    do i = 1, 20
        call counters_region_begin(regions, 'solve')
        call counters_region_end(regions, ending)
    end do
    !$omp end parallel
    call counters_region_begin(regions, ' ', empty)
    call counters_region_begin(regions, repeat('x', 128), status=long)
    call counters_region_end(regions, 'never begun', unknown)
    print '(i0, 2(1x, i0))', empty, long, unknown
    call counters_regions_close(regions)
    call counters_regions_close(regions)
end program
